/* What the agent adds to a task that serves: it probes it, says whether it is ready, holds back the
 * order to end until it has drained, and knows how to start it again. */
#pragma once

#include <poll.h>

#include "wire/message.h"

/* Copies the assignment. In a pod, the server must be reachable from outside. */
NEVER_NULL struct replica *replica_new(const struct message *assignment, bool in_pod);

const struct message *replica_assignment(const struct replica *replica);

/* Its command has started, or has exited. */
void replica_set_running(struct replica *replica, bool running);

/* Takes a CANCEL or LEAVING that is meant for the runner. */
void replica_take_order(struct replica *replica, const struct message *order);

/* Does what is due, and returns when it next needs a call; call it too upon replica_poll(). */
int64_t replica_tend(struct replica *replica);

struct pollfd replica_poll(const struct replica *replica);

/* The next order that the runner may now have; false if there is none. */
bool replica_next_order(struct replica *replica, struct message *order);

/* Its readiness, if this connection has not carried it. The text is valid until the next change. */
bool replica_next_message(struct replica *replica, struct message *message);

/* Starts over for a new connection. */
void replica_rewind(struct replica *replica);

/* Those that its clients hold open, or USAGE_UNKNOWN. */
int64_t replica_count_connections(const struct replica *replica);

/* Its attempt is over. If it exited as it drained, the ending becomes what was ordered. */
void replica_end(struct replica *replica, struct ending *ending);

/* When to run it again if no coordinator has done so; NEVER_MS if it was told to end. */
int64_t replica_restart_ms(const struct replica *replica);

void replica_free(struct replica *replica);
