/* Processes a task's reports as they arrive. It maintains the series that early stopping uses,
 * passes each report on to the trial's decisions, and summarises them when an attempt ends. */
#pragma once

#include "engine/state.h"

/* Opens the task's journal and builds its series, unless that has been done. */
void report_processing_open(const struct engine *engine, struct task *task);

/* Rebuilds the series after the journal or the choice of lines has changed. */
void report_processing_refresh(struct engine *engine, struct task *task);

/* Prepares for a new attempt that starts from the commit `start`. */
void report_processing_begin(struct engine *engine, struct task *task, const struct commit *start);

/* Call when the notice has become the task's `announced` commit. */
void report_processing_on_commit(struct engine *engine, struct task *task,
                                 const struct commit_notice *notice);

/* Parses new output of the current attempt. `written_ms` is on the worker's clock, and `after_gap`
 * says that output before it was lost. */
void report_processing_read(struct engine *engine, struct task *task, enum stream stream,
                            struct bytes data, int64_t written_ms, bool after_gap);

/* Finishes the current attempt. A last line without a newline counts only if the command exited by
 * itself. */
void report_processing_end(struct engine *engine, struct task *task, const struct ending *ending);

/* Drops the journal after `row`, or from the start of `attempt`. If `row` is 0, the task's commits
 * no longer account for any report. */
void report_processing_truncate(struct engine *engine, struct task *task, int64_t row,
                                int64_t attempt);

/* Updates the score, the last values and the curve in the task's record. */
void report_processing_summarize(const struct engine *engine, struct task *task);

/* Returns the metric's newest value, even from an unfinished progress bar, or NaN. */
double report_processing_latest(const struct engine *engine, struct task *task);

/* Returns the newest value of `metric.step`, or NaN. */
double report_processing_step(const struct engine *engine, struct task *task);

/* Saves the state of the readers and of early stopping in the task's record. */
void report_processing_encode(const struct engine *engine, struct task *task);

/* Saves and frees the readers of all tasks. Call this before the engine's metric rules are
 * replaced, since the readers borrow them. */
void report_processing_close_readers(struct engine *engine);
