/* Joins the two connections of each exec session, and relays their messages; see
 * wire/exec_messages.h. Nothing about a session is stored, so it ends with the coordinator. */
#pragma once

#include "coordinator/loaded_run.h"
#include "coordinator/peer_connection.h"

struct exec_relay;

/* Borrows its arguments. */
NEVER_NULL struct exec_relay *exec_relay_new(const struct loaded_run *run, struct peer_set *agents);

/* Takes over a client's connection, and asks the task's agent to join it. A failure is the
 * client's reply, and is ERR_TRANSIENT if a later try may work. It is never ERR_INVALID, which is
 * how an earlier release answers. */
void exec_relay_open(struct exec_relay *relay, struct peer *client, struct exec_session session);

/* Takes over the connection of a process that joins a session, once its token has been checked. */
void exec_relay_join(struct exec_relay *relay, struct peer *host,
                     const struct exec_session *session);

/* Takes a session that an agent has sent back. */
void exec_relay_refuse(struct exec_relay *relay, const struct exec_session *session);

/* Ends the sessions that can no longer be served, and writes what is queued. Returns when it next
 * needs a call. */
int64_t exec_relay_step(struct exec_relay *relay, int64_t now_ms);

void exec_relay_free(struct exec_relay *relay);
