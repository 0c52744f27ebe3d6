/* Follows a task's reports as they come: keeps the series that the rungs count, has it judged, and
 * sums it up when an attempt ends. */
#pragma once

#include "engine/state.h"

/* Opens the task's journal and finds its series, unless that has been done. */
void reports_open(const struct engine *engine, struct task *task);

/* Finds its series again, since its journal or the choice of lines has changed. */
void reports_refresh(struct engine *engine, struct task *task);

/* Readies a task for an attempt that is given `start`. */
void reports_begin(struct engine *engine, struct task *task, const struct commit *start);

/* Reads new output of the current attempt. `after_gap` says that some before it was lost. */
void reports_read(struct engine *engine, struct task *task, enum stream stream, struct bytes data,
                  bool after_gap);

/* The attempt has ended. A last line without a newline counts only if it exited by itself. */
void reports_end(struct engine *engine, struct task *task, const struct ending *ending);

/* Drops what came after this row, or from this attempt on. After row 0 no commit brings any back.
 */
void reports_cut(struct engine *engine, struct task *task, int64_t row, int64_t attempt);

/* Brings the row's assessment, metrics and curve up to date. */
void reports_sum_up(const struct engine *engine, struct task *task);

/* The metric's newest value, even from a progress bar that is still being drawn; or NaN. */
double reports_latest(const struct engine *engine, struct task *task);

/* The newest value of `metric.step`; or NaN. */
double reports_step(const struct engine *engine, struct task *task);

/* Saves the state of the readers and of the stopper in the row. */
void reports_encode(const struct engine *engine, struct task *task);

/* Puts every attempt's readers away until it next prints, since they borrow the ledger's rules. */
void reports_shelve(struct engine *engine);
