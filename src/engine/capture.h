/* Turns an attempt's output into its log and its reports. */
#pragma once

#include "engine/ledger.h"

#define CAPTURE_MAX_NAMES 64

/* Readies a task for a new attempt, keeping the reports up to `step`: none, if that is NaN. */
void capture_begin(struct task *task, double step);

/* Takes output of the current attempt. A part that came before is ignored. */
void capture_output(struct ledger *ledger, struct task *task, const struct output *output);

/* Three steps of that. The first gives the part that lies past `offset`, and moves that on. The
 * last keeps the end of stderr. */
struct bytes capture_take_new(int64_t *offset, const struct output *output);
void capture_log(struct ledger *ledger, struct task *task, enum stream stream, struct bytes data);
void capture_keep_last_words(struct buf *words, struct bytes data);

/* The attempt has ended. A last line without a newline counts only if the output is `whole`. */
void capture_end(struct ledger *ledger, struct task *task, bool whole);

/* The task's value so far, by `metric.summary`; NaN if it has none. */
double capture_value(const struct ledger *ledger, const struct task *task);

/* The metric's newest value, even from a progress bar that is still being drawn; or NaN. */
double capture_latest(const struct ledger *ledger, struct task *task);

/* True if one of the phrases is among an attempt's last words. */
bool capture_has_said(const struct buf *words, const char *const *phrases, size_t count);

/* Adds the last line of the attempt's stderr that says anything, after ": ". */
void capture_add_last_words(const struct task *task, struct buf *out);

/* Brings the row's encoded fields up to date. */
void capture_encode(struct task *task);

/* Puts every attempt's readers away until it next prints, since they borrow the ledger's rules. */
void capture_shelve(struct ledger *ledger);
