/* A line to one run. Its questions are asked in turn, off the loop, so a run that is slow to answer
 * holds up no other. It keeps no connection for long, since that would keep a coordinator up. */
#pragma once

#include "coordinator/thread_pool.h"
#include "ui/query.h"

struct run_connection;

/* Comes once, from the loop. If the question failed, the answer is {"error": why}. */
typedef void run_connection_answer_fn(void *context, const json_t *answer);

/* `on` is as for run_handle_find(), and must outlive the line. It takes `site`, which may be NULL.
 */
NEVER_NULL struct run_connection *run_connection_new(struct thread_pool *offload, const char *name,
                                                     const char *on, struct run_handle *handle);

/* False, and no answer comes, if too many questions wait already. `details` may be NULL. */
MUST_CHECK bool run_connection_ask(struct run_connection *line, const struct ui_query *question,
                                   const json_t *details, run_connection_answer_fn *answer,
                                   void *context);

bool run_connection_is_idle(const struct run_connection *line);

/* Hangs up if nothing has been asked for a moment. */
void run_connection_tend(struct run_connection *line, int64_t now_ms);

/* It must be idle. */
void run_connection_free(struct run_connection *line);
