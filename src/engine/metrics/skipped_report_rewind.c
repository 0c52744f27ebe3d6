#include "engine/metrics/skipped_report_rewind.h"

#include <inttypes.h>
#include <math.h>

#include "engine/checkpoint_retention.h"
#include "engine/metrics/report_processing.h"

/* With no earlier commit, a task starts over for a skipped report only if that loses at most this
 * much work. */
#define MAX_REDONE_MS (10 * MINUTE_MS)

/* Falling back drops the reports that led to the latest commit, which may yet be returned to. */
static void track_fallback(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    if (row->falling_back && !row->fallback_attempt) {
        row->fallback_attempt = row->attempts;
    } else if (!row->falling_back && row->fallback_attempt) {
        report_processing_truncate(engine, task, INT64_MAX, row->fallback_attempt);
        row->fallback_attempt = 0;
    }
}

void skipped_reports_begin(struct engine *engine, struct task *task, const struct commit *start)
{
    struct task_record *row = &task->row;
    struct journal_entry mark = {
        ENTRY_RESTART,
        .restart = { .attempt = row->attempts,
                     .kept_row = start->row,
                     .from_scratch = !start->id && (!row->may_resume || row->falling_back),
                     .may_ignore = start->working_only,
                     .awaits_report = row->saves_first && start->awaits_report },
    };
    track_fallback(engine, task);
    if (mark.restart.from_scratch && !row->latest.id)
        report_processing_truncate(engine, task, 0, 0);
    if (task->journal.bytes.len > 0) {
        mark = journal_add_mark(&task->journal, mark);
        series_add_entry(&task->series, &task->journal, &mark);
    }
    struct epochs *epochs = &row->epochs;
    epochs->earliest = row->attempts > 1 ? fmin(epochs->earliest, epochs->first) : NAN;
    epochs->first = epochs->latest = NAN;
}

void skipped_reports_track_epoch(struct task *task, const struct journal_row *row)
{
    struct epochs *epochs = &task->row.epochs;
    double epoch = row->progress.epoch;
    if (isnan(epoch) || task->journal.kinds[row->kind].kind.origin == FROM_FOUND_FILE)
        return;
    task->row.epochs_go_back = task->row.epochs_go_back || epoch < epochs->latest;
    epochs->first = isnan(epochs->first) ? epoch : epochs->first;
    epochs->latest = epoch;
}

bool skipped_reports_started_over(const struct task *task)
{
    const struct epochs *epochs = &task->row.epochs;
    return task->row.restored_working_only && !task->row.epochs_go_back &&
           epochs->first <= epochs->earliest;
}

/* The epoch or step of a report; NaN if it has none. */
static double counter_of(const struct series *series, size_t index)
{
    const struct script_progress *progress = &series->reports[index].progress;
    return !isnan(progress->named_step) ? progress->named_step
           : !isnan(progress->epoch)    ? progress->epoch
                                        : progress->step;
}

/* How far apart the reports before this one are; NaN unless they are regular. */
static double find_stride(const struct series *series, size_t index)
{
    if (index < 2)
        return counter_of(series, 0) <= 2 ? 1 : counter_of(series, 0);
    double stride = counter_of(series, index - 1) - counter_of(series, index - 2);
    bool is_regular =
        index < 3 || counter_of(series, index - 2) - counter_of(series, index - 3) == stride;
    return is_regular && stride > 0 ? stride : NAN;
}

/* If no trial has shown whether epochs count from 0, a 1 may be the second. */
static bool skipped_the_first(const struct run_record *run, const struct task *task)
{
    double counter = counter_of(&task->series, 0);
    double first =
        isnan(run->batch.first_counter) ? task->row.epochs.earliest : run->batch.first_counter;
    if (isnan(first))
        return counter == 2 || (counter == 1 && !task->row.restored_working_only);
    return run->batch.first_counter <= 1 ? counter > first : counter == first + fmax(first, 1);
}

/* Each rewind uses up a commit, so a script that only seems to skip is not rewound for ever. */
static void rewind_attempt(struct engine *engine, struct task *task)
{
    struct task_record *row = &task->row;
    if (!row->restored || row->rewinding || engine->rules.spec->chain)
        return;
    int64_t spent_ms = row->spent_ms + engine->run.accounted_ms - row->started_ms;
    row->rewinding = checkpoint_retention_can_rewind(task) || spent_ms <= MAX_REDONE_MS;
    if (!row->rewinding)
        engine_notice(
            engine, engine->run.accounted_ms,
            "task %" PRId64
            " seems to have been interrupted between a save and its report, and no earlier "
            "save is left, so one report is missing",
            row->id);
}

/* True if the newest report shows that one before it is missing. With no earlier attempt's reports
 * to compare, steps such as 200 and 300 show that only at the second report. */
static bool has_skipped(const struct run_record *run, const struct task *task)
{
    const struct series *series = &task->series;
    size_t index = series->curve.len - 1;
    if (index == 0)
        return (!series->has_earlier || counter_of(series, 0) > 1) && skipped_the_first(run, task);
    double stride = counter_of(series, index) - counter_of(series, index - 1);
    /* Without counters, the order of this attempt's saves and reports shows that the restored save
     * had a report due. The second report rules out a script that reports only at its end. */
    if (index == 1 && !series->has_earlier && isnan(stride))
        return task->row.saves_first && task->row.restored_unreported;
    if (index == 1 && !series->has_earlier)
        return isnan(run->batch.first_counter) && stride > 0 && counter_of(series, 0) >= 2 * stride;
    return index == series->resumed_at && stride >= 2 * find_stride(series, index);
}

void skipped_reports_on_report(struct engine *engine, struct task *task)
{
    const struct series *series = &task->series;
    size_t index = series->curve.len - 1;
    if (!task->row.restored && !series->has_earlier && index == 0 &&
        isnan(engine->run.batch.first_counter))
        engine->run.batch.first_counter = counter_of(series, 0);
    if (task->row.attempts > 1 && !series->is_resuming && has_skipped(&engine->run, task))
        rewind_attempt(engine, task);
}

/* The last report's counter in a whole trial, as far as that is known. */
static double find_end(const struct run_record *run, const struct series *series)
{
    const struct script_progress *last = &series->reports[series->curve.len - 1].progress;
    double first = series->reports[0].progress.epoch;
    bool counts_epochs = counter_of(series, series->curve.len - 1) == last->epoch;
    return counts_epochs && first <= 1 && !isnan(last->epoch_total) ? first + last->epoch_total - 1
                                                                    : run->batch.last_counter;
}

void skipped_reports_on_success(struct engine *engine, struct task *task)
{
    const struct series *series = &task->series;
    size_t len = series->curve.len;
    double last = len > 0 ? counter_of(series, len - 1) : NAN;
    if (task->row.attempts == 1)
        engine->run.batch.last_counter = fmax(engine->run.batch.last_counter, last);
    bool has_only_a_late_one = len == 1 && !series->has_earlier && last > 1 &&
                               !isnan(series->reports[0].progress.epoch) &&
                               engine->run.batch.first_counter <= 1;
    if (has_only_a_late_one)
        rewind_attempt(engine, task);
    if (task->row.reported || !task->row.restored_unreported)
        return;
    double end = len > 0 ? find_end(&engine->run, series) : NAN;
    bool may_lack_one =
        last < end || (!isnan(last) && isnan(end) && checkpoint_retention_can_rewind(task));
    if (len == 0 ? engine->run.batch.lines.is_final : may_lack_one)
        rewind_attempt(engine, task);
}
