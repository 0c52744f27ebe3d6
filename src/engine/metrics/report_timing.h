/* Tells whether a save comes before or after the report that belongs to it, from the times at which
 * the worker saw them. A save belongs to a report that came right before it, unless the attempt
 * made such a save before its first report. */
#pragma once

#include "wire/message.h"

#include "model/task_record.h"

/* Whether the first report after a commit is one that a script which resumes from it would skip. */
enum report_due {
    REPORT_NOT_DUE,
    REPORT_UNCLEAR, /* the save came soon after a report, but perhaps not for its sake */
    REPORT_DUE,
};

/* Call as an attempt begins. */
void report_timing_begin(struct report_times *times);

/* Records a report of the current attempt. */
void report_timing_add(struct report_times *times, enum stream stream, int64_t written_ms);

/* Returns the `lag_ms` of the announced commit. */
int64_t report_timing_lag_ms(const struct report_times *times, const struct commit_notice *notice);

enum report_due report_timing_judge(const struct report_times *times, const struct commit *commit);
