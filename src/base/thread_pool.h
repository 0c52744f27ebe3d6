/* Runs blocking work in threads, so that the loop never waits for a disk or a peer. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "base/error.h"

struct thread_pool;

typedef void thread_pool_fn(void *context);

MUST_CHECK int thread_pool_new(struct event_base *events, struct thread_pool **out,
                               struct error *err);

/* Calls `work` in a thread of its own, and then `done` exactly once, from the loop. */
void thread_pool_run(struct thread_pool *pool, thread_pool_fn *work, thread_pool_fn *done,
                     void *context);

bool thread_pool_is_idle(const struct thread_pool *pool);

/* The pool must be idle. */
void thread_pool_free(struct thread_pool *pool);
