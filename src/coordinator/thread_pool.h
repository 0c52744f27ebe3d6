/* Runs blocking work in threads, so that the loop never waits for a disk or a peer. */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

#include "base/error.h"

struct offload;

typedef void offload_fn(void *context);

MUST_CHECK int offload_new(struct event_base *events, struct offload **out, struct error *err);

/* Calls `work` in a thread of its own, and then `done` exactly once, from the loop. */
void offload_run(struct offload *offload, offload_fn *work, offload_fn *done, void *context);

bool offload_is_idle(const struct offload *offload);

/* It must be idle. */
void offload_free(struct offload *offload);
