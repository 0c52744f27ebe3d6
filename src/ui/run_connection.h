/* The web page's connection to one run. Its queries are made one at a time in a thread, so a run
 * that is slow to answer delays no other. The socket is closed soon after the last query, since an
 * open one keeps a coordinator from exiting. */
#pragma once

#include "base/thread_pool.h"
#include "ui/run_queries.h"

struct run_connection;

/* Called once, from the event loop. If the query failed, the answer is {"error": MESSAGE}. */
typedef void run_connection_answer_fn(void *context, const json_t *answer);

/* `on` is as for run_handle_find(), and must outlive the connection. Takes ownership of `handle`;
 * if that is NULL, the run is looked up by name at the first query. */
NEVER_NULL struct run_connection *run_connection_new(struct thread_pool *pool, const char *name,
                                                     const char *on, struct run_handle *handle);

/* Queues a query. Returns false, and never calls `answer`, if the queue is full. `request` is
 * copied, and may be NULL. */
MUST_CHECK bool run_connection_ask(struct run_connection *connection, const struct ui_query *query,
                                   const json_t *request, run_connection_answer_fn *answer,
                                   void *context);

bool run_connection_is_idle(const struct run_connection *connection);

/* Closes the socket if no query has been made for a few seconds. The next query opens it again. */
void run_connection_close_if_idle(struct run_connection *connection, int64_t now_ms);

/* The connection must be idle. */
void run_connection_free(struct run_connection *connection);
