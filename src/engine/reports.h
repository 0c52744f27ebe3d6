/* Reads a task's metrics from its output, and keeps its curve. */
#pragma once

#include "engine/ledger.h"

#define REPORTS_MAX_NAMES 64

/* Readies a task for an attempt that is given `start`. Call it while the row still has the last
 * attempt's offsets. */
void reports_begin(struct task *task, const struct commit *start);

/* Reads new output of the current attempt. `after_gap` says that some before it was lost. */
void reports_read(struct ledger *ledger, struct task *task, enum stream stream, struct bytes data,
                  bool after_gap);

/* The attempt has ended. A last line without a newline counts only if it exited by itself. */
void reports_end(struct ledger *ledger, struct task *task, const struct ending *ending);

/* The task's value so far, by `metric.summary`; NaN if it has none. */
double reports_value(const struct ledger *ledger, const struct task *task);

/* The metric's newest value, even from a progress bar that is still being drawn; or NaN. */
double reports_latest(const struct ledger *ledger, struct task *task);

/* Brings the row's encoded fields up to date. */
void reports_encode(struct task *task);

/* Puts every attempt's readers away until it next prints, since they borrow the ledger's rules. */
void reports_shelve(struct ledger *ledger);
