/* Carries out the engine's actions, and tells the engine what the backend observes of workers. */
#pragma once

#include "coordinator/artifacts/artifact_store.h"
#include "coordinator/peer_connection.h"

struct dispatcher;

/* Borrows its arguments. */
NEVER_NULL struct dispatcher *dispatcher_new(struct event_loop *loop, struct loaded_run *run,
                                             struct peer_set *agents,
                                             struct artifact_store *artifacts);
void dispatcher_free(struct dispatcher *dispatcher);

/* A message for an agent that is not connected is dropped, since its next hello makes the engine
 * send whatever is still needed. */
void dispatcher_act(struct dispatcher *dispatcher, const struct action *action);

/* Asks the backend about each worker that is not connected, if that is due. */
void dispatcher_observe(struct dispatcher *dispatcher, int64_t now_ms);

/* Makes dispatcher_observe() due at once, because something has happened to a worker. */
void dispatcher_observe_soon(struct dispatcher *dispatcher);

/* When dispatcher_observe() is next due. */
int64_t dispatcher_wake_ms(const struct dispatcher *dispatcher);
