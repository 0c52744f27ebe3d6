/* Turns an attempt's output into its log, with secrets masked, and passes it on to
 * engine/metrics/reports.h. */
#pragma once

#include "engine/state.h"

/* Readies a task for a new attempt. */
void log_capture_begin(struct task *task);

/* Takes output of the current attempt. A part that came before is ignored. */
void log_capture_output(struct engine *engine, struct task *task, const struct output *output);

/* Four steps of that. The first gives the part that lies past `offset`, and moves that on. The
 * second gives `data` itself, or a masked copy in `room`. The last keeps the end of stderr. */
struct bytes log_capture_skip_received(int64_t *offset, const struct output *output);
struct bytes log_capture_mask(const struct strlist *masks, struct bytes data, struct buf *room);
void log_capture_append(struct engine *engine, struct task *task, enum stream stream,
                        struct bytes data);
void log_capture_keep_stderr_tail(struct buf *words, struct bytes data);

/* True if one of the phrases is among an attempt's last words. */
bool log_capture_tail_contains(const struct buf *words, const char *const *phrases, size_t count);

/* Adds the last line of the attempt's stderr that says anything, after ": ", and its hints. */
void log_capture_add_stderr_tail(const struct task *task, struct buf *out);

/* Adds the possible causes of a failure that drover's modules printed at exit, each after "; ". */
void log_capture_add_hints(const struct task *task, struct buf *out);
