/* Makes an interrupted task end with the same reports as an undisturbed one. A script that is
 * interrupted between a save and its report would resume with the next epoch, and skip that report.
 * So an attempt starts from a commit whose report may be due only if its own reports will show
 * whether it skipped one. That commit is then unverified, and the task is rewound unless they clear
 * it. In every other case the attempt starts from the commit before. metric/series.h finds the
 * reports that are made twice, and if it cannot tell, the task is run again or marked as doubtful.
 */
#pragma once

#include "engine/state.h"

/* A task redoes at most this much work, or one save's worth, for the sake of a report. */
#define MAX_REDONE_MS (10 * MINUTE_MS)

/* Returns how long the attempt took for its latest report. It must have one. */
int64_t skipped_reports_interval_ms(const struct task *task);

/* True if the notice tells of a save with which or after which no report has come so far. */
bool skipped_reports_is_awaited(const struct task *task, const struct commit_notice *notice);

/* True if no report has followed the commit, and its save may have one to come. */
bool skipped_reports_may_be_due(const struct task_record *row, const struct commit *commit);

/* Call before the next attempt's commit is chosen. Drops the latest commit or marks it as
 * unverified, unless it is known to lack no report. */
void skipped_reports_vet_latest(struct engine *engine, struct task *task);

/* Marks the start of an attempt in the journal. `start` is the commit that it is given. */
void skipped_reports_begin(struct engine *engine, struct task *task, const struct commit *start);

/* Tracks the attempt's epochs. Call this with each row that it adds to the journal. */
void skipped_reports_track_epoch(struct task *task, const struct journal_row *row);

/* True if the attempt was given only working files, and its epochs show that it started over. */
bool skipped_reports_started_over(const struct task *task);

/* Call this after each report. It clears an unverified commit, or sets `rewinding` in the
 * task's record, once the reports allow either. */
void skipped_reports_on_report(struct engine *engine, struct task *task);

/* Decides what the reports have left open, if the attempt has ended with a result. */
void skipped_reports_on_ending(struct engine *engine, struct task *task);
