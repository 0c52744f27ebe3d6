/* Serves clients: their control calls, one at a time on each connection, their transfers, and their
 * exec sessions. api_read.h, api_write.h, api_charts.h and usage_history.h describe the calls.
 *
 * One more call is handled here: {"call": "watch", "version", "wait_ms", "after_event"}. It is a
 * "status" call whose answer waits until the version differs, the time is up, or the run is no
 * longer driven. An `after_event` of -1 asks for no events. */
#pragma once

#include "coordinator/lifecycle.h"

struct control_api;

/* Borrows its arguments. It does not listen yet. */
NEVER_NULL struct control_api *control_api_new(struct event_loop *loop, struct loaded_run *run,
                                               struct lifecycle *lifecycle,
                                               struct state_saver *state_saver,
                                               struct artifact_transfers *transfers,
                                               struct exec_relay *exec_relay);

MUST_CHECK int control_api_listen(struct control_api *api, const char *address, struct error *err);
void control_api_stop_listening(struct control_api *api);

/* Takes the socket of the client that started this process, and tells it whether that worked.
 * `failure` is NULL if it did. */
void control_api_add_first_client(struct control_api *api, int fd, const struct error *failure);

/* Answers the watches that are due, and writes what is queued. Returns when it next needs a call.
 */
int64_t control_api_step(struct control_api *api, int64_t now_ms);

bool control_api_has_clients(const struct control_api *api);

/* Closes every connection. Call this after the run's files are closed, since the last client takes
 * the end of its connection to mean that. */
void control_api_free(struct control_api *api);
