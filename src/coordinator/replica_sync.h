/* Keeps the engine and the backend agreed on a service's workers. For any other run these functions
 * do nothing. The run must be driven. */
#pragma once

#include "coordinator/action_dispatcher.h"

/* Adopts the workers that the backend has made by itself, if `due_ms` has come. Returns the time at
 * which that is next due. */
int64_t replica_sync_discover(struct loaded_run *run, struct dispatcher *dispatcher, int64_t due_ms,
                              int64_t now_ms);

/* Returns the id of the worker with this handle, or 0 if the backend has not seen it. */
int64_t replica_sync_identify(struct loaded_run *run, struct dispatcher *dispatcher,
                              const char *handle);

/* Tells the engine of the connections to a service that may sleep. A connection that is held later
 * ends a wait of `events`. */
void replica_sync_observe_traffic(struct loaded_run *run, struct event_base *events,
                                  int64_t now_ms);

/* Tells the backend how many replicas are wanted, and which of them take traffic. */
void replica_sync_publish(struct loaded_run *run);
