/* The control API: one call at a time on each connection. api_write.h, api_read.h, api_history.h
 * and usage_history.h have the calls.
 *
 * There is one more, {"call": "watch", "version", "wait_ms", "after_event"}. It is "status", held
 * back until the version differs, the wait is over, or the run has come to rest. An `after_event`
 * of -1 asks for no events. */
#pragma once

#include "coordinator/peer.h"

extern const struct peer_handler control_api_handler;

/* Answers the watches that are due. Returns when it next needs a call. */
int64_t control_api_tend(struct coordinator *coordinator, int64_t now_ms);
