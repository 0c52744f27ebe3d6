/* Which reports of a task's earlier attempts stay, so that it ends with the curve of an undisturbed
 * one. All stay until the new attempt reports, which shows from where it is doing the work again.
 *
 * The evidence is the report's `metric.step`, or else an epoch or step that the script prints.
 * Without either, the reports stay that belong to the commit which the attempt was given. */
#pragma once

#include "engine/ledger.h"

/* Call as each attempt begins, with the commit that it is given. */
void resume_begin(struct task *task, const struct commit *start);

/* Drops all reports for good: no commit brings them back. */
void resume_forget(struct task *task);

/* Call with each value that the attempt prints, if there is no `metric.step`. */
void resume_note_value(struct task *task, const struct metric_value *value);

/* Call with each value that it prints. */
void resume_note_epoch(struct task *task, const struct metric_value *value);

/* True if the attempt was given working files, and its epochs show that it began at the start. */
bool resume_redid_all(const struct task *task);

/* Call at each report. Drops the points that are being made again, and returns the report's step.
 */
double resume_place_report(const struct spec_metric *metric, struct task *task);

/* The step of the last report of the work that the attempt has done or was given; or NaN. */
double resume_reached_step(const struct task *task);

/* True while the curve may yet turn out to hold the same epochs twice. */
bool resume_is_unsure(const struct task *task);

/* The attempt did not use what it was given, so only its own reports stay. */
void resume_on_starting_over(struct task *task);
