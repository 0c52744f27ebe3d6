/* Keeps the engine and the backend agreed on a service's workers. For any other run these do
 * nothing. */
#pragma once

#include "coordinator/state.h"

/* Takes in the workers that the backend has made. Returns when it next wants a call. */
int64_t replica_sync_discover(struct coordinator *coordinator, int64_t now_ms);

/* The id of the worker with this handle, or 0. */
int64_t replica_sync_identify(struct coordinator *coordinator, const char *handle);

/* Tells the backend how many replicas are wanted, and which take traffic. */
void replica_sync_publish(struct coordinator *coordinator);
