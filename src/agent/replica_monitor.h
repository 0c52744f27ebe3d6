/* The agent's handling of a service's replica. It probes the replica, reports its readiness,
 * delays a stop request until its connections have drained, and decides when to restart it. */
#pragma once

#include <poll.h>

#include "wire/message.h"

/* Copies the assignment. With `in_pod`, the server counts as ready only if other pods can reach
 * it. */
NEVER_NULL struct replica_monitor *replica_monitor_new(const struct message *assignment,
                                                       bool in_pod);

/* Starts to watch for clients, and listens on `ready_port` whenever the replica is ready. */
void replica_monitor_watch_clients(struct replica_monitor *replica, int ready_port);

/* True if the replica is watched, and has had a client at any time since the last call. */
bool replica_monitor_take_had_clients(struct replica_monitor *replica);

const struct message *replica_monitor_assignment(const struct replica_monitor *replica);

/* Call this when the replica's command starts or exits. */
void replica_monitor_set_running(struct replica_monitor *replica, bool running);

/* Queues a CANCEL or LEAVING message for the runner, and starts to drain. */
void replica_monitor_request_stop(struct replica_monitor *replica, const struct message *request);

/* Probes or checks the drain if that is due, and returns the time of the next call. Also call it
 * when replica_monitor_poll() is ready. */
int64_t replica_monitor_tick(struct replica_monitor *replica);

struct pollfd replica_monitor_poll(const struct replica_monitor *replica);

/* Gets the next stop request that may now go to the runner. Returns false if there is none. */
bool replica_monitor_next_stop_request(struct replica_monitor *replica, struct message *request);

/* Gets a READINESS message if the current state has not been sent on this connection. Its text
 * is valid until the state changes. */
bool replica_monitor_next_message(struct replica_monitor *replica, struct message *message);

/* Marks the readiness as unsent, for a new connection. */
void replica_monitor_rewind(struct replica_monitor *replica);

/* Returns the number of open client connections, or USAGE_UNKNOWN. */
int64_t replica_monitor_count_connections(const struct replica_monitor *replica);

/* Call this when the attempt ends. If the command exited while draining, the outcome is changed
 * to that of the stop request. */
void replica_monitor_end(struct replica_monitor *replica, struct ending *ending);

/* Returns when to restart the replica if no coordinator has done so, or NEVER_MS if it was asked
 * to stop. */
int64_t replica_monitor_restart_ms(const struct replica_monitor *replica);

void replica_monitor_free(struct replica_monitor *replica);
