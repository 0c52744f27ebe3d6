/* Turns an attempt's output into its log, with secrets masked, and passes the output on to
 * engine/metrics/report_processing.h. It also keeps the end of stderr, to explain a failure with.
 */
#pragma once

#include "engine/state.h"

/* Resets the task's log for a new attempt. */
void log_capture_begin(struct task *task);

/* Takes output of the current attempt. Any part that was received before is ignored. */
void log_capture_output(struct engine *engine, struct task *task, const struct output *output);

/* Returns the part of the output that lies past `*offset`, and moves `*offset` to its end. */
struct bytes log_capture_skip_received(int64_t *offset, const struct output *output);

/* Returns `data` itself if there are no masks, and otherwise a masked copy in `storage`. */
struct bytes log_capture_mask(const struct strlist *masks, struct bytes data, struct buf *storage);

/* Appends data that is already masked to the log of the current attempt. */
void log_capture_append(struct engine *engine, struct task *task, enum stream stream,
                        struct bytes data);

/* Appends to a tail of stderr, and drops its start if it has grown too long. */
void log_capture_keep_stderr_tail(struct buf *tail, struct bytes data);

/* True if a tail of stderr contains any of the phrases. */
bool log_capture_tail_contains(const struct buf *tail, const char *const *phrases, size_t count);

/* Adds ": " and the last line of the attempt's stderr that is not blank, and then its hints. */
void log_capture_add_stderr_tail(const struct task *task, struct buf *out);

/* Adds the possible causes of a failure that drover's modules printed at exit, each after "; ". */
void log_capture_add_hints(const struct task *task, struct buf *out);
