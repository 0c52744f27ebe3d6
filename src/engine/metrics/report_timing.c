#include "engine/metrics/report_timing.h"

#include "base/clock.h"

/* A report's time may be late by this much. Files are polled, and so are far less exact. */
#define PRINTED_SLACK_MS 25
#define FILE_SLACK_MS SECOND_MS

/* A save belongs to the last report if this many such saves would fit between two reports. With a
 * longer wait, the script may have trained in between, and may now be evaluating. */
#define MIN_SAVES_PER_INTERVAL 10

void report_timing_begin(struct report_times *times)
{
    times->first_ms = times->last_ms = 0;
}

void report_timing_add(struct report_times *times, enum stream stream, int64_t written_ms)
{
    int64_t interval_ms = MAX(written_ms - times->last_ms, 1);
    if (!times->first_ms)
        times->first_ms = written_ms;
    else if (!times->interval_ms || interval_ms < times->interval_ms)
        times->interval_ms = interval_ms;
    times->last_ms = written_ms;
    times->slack_ms = stream == STREAM_METRIC_FILE ? FILE_SLACK_MS : PRINTED_SLACK_MS;
}

int64_t report_timing_lag_ms(const struct report_times *times, const struct commit_notice *notice)
{
    if (!notice->saved_ms || times->last_ms - notice->saved_ms > times->slack_ms)
        return 0;
    if (!times->first_ms || times->first_ms - notice->first_saved_ms > times->slack_ms)
        return NEVER_MS;
    return MAX(notice->saved_ms - times->last_ms, 1);
}

enum report_due report_timing_judge(const struct report_times *times, const struct commit *commit)
{
    if (commit->lag_ms > MAX(times->interval_ms / 2, times->slack_ms))
        return REPORT_DUE;
    bool is_right_after =
        MAX(commit->lag_ms, times->slack_ms) <= times->interval_ms / MIN_SAVES_PER_INTERVAL;
    return !commit->lag_ms || is_right_after ? REPORT_NOT_DUE : REPORT_UNCLEAR;
}
