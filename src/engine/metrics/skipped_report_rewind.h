/* Makes an interrupted task end with the same reports as an undisturbed one. A script that is
 * interrupted between a save and its report resumes with the next epoch, and so skips a report.
 * This module detects that, and rewinds the task to an earlier commit. (Reports that are made twice
 * are handled by metric/series.h.) */
#pragma once

#include "engine/state.h"

/* Marks the start of an attempt in the journal. `start` is the commit that it is given. */
void skipped_reports_begin(struct engine *engine, struct task *task, const struct commit *start);

/* Tracks the attempt's epochs. Call this with each row that it adds to the journal. */
void skipped_reports_track_epoch(struct task *task, const struct journal_row *row);

/* True if the attempt was given only working files, and its epochs show that it started over. */
bool skipped_reports_started_over(const struct task *task);

/* Call this after each report. It sets `rewinding` in the task's record if a report was skipped and
 * an earlier start can make up for it. */
void skipped_reports_on_report(struct engine *engine, struct task *task);

/* Does the same for a missing last report, after the attempt has exited with 0. */
void skipped_reports_on_success(struct engine *engine, struct task *task);
