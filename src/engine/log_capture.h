/* Turns an attempt's output into its log, with secrets masked, and passes it on to reports.h. */
#pragma once

#include "engine/state.h"

/* Readies a task for a new attempt. */
void capture_begin(struct task *task);

/* Takes output of the current attempt. A part that came before is ignored. */
void capture_output(struct ledger *ledger, struct task *task, const struct output *output);

/* Four steps of that. The first gives the part that lies past `offset`, and moves that on. The
 * second gives `data` itself, or a masked copy in `room`. The last keeps the end of stderr. */
struct bytes capture_take_new(int64_t *offset, const struct output *output);
struct bytes capture_mask(const struct strlist *masks, struct bytes data, struct buf *room);
void capture_log(struct ledger *ledger, struct task *task, enum stream stream, struct bytes data);
void capture_keep_last_words(struct buf *words, struct bytes data);

/* True if one of the phrases is among an attempt's last words. */
bool capture_has_said(const struct buf *words, const char *const *phrases, size_t count);

/* Adds the last line of the attempt's stderr that says anything, after ": ", and its hints. */
void capture_add_last_words(const struct task *task, struct buf *out);

/* Adds the possible causes of a failure that drover's modules printed at exit, each after "; ". */
void capture_add_hints(const struct task *task, struct buf *out);
