/* Accepts agents' connections, checks their token, and passes their messages to the engine. */
#pragma once

#include "coordinator/action_dispatcher.h"
#include "coordinator/artifacts/artifact_transfer.h"
#include "coordinator/exec_relay.h"

struct agent_server;

/* Borrows its arguments, and installs itself as the handler of `agents`. It does not listen yet. */
NEVER_NULL struct agent_server *agent_server_new(struct peer_set *agents, struct loaded_run *run,
                                                 struct dispatcher *dispatcher,
                                                 struct artifact_transfers *transfers,
                                                 struct exec_relay *exec_relay);

/* Listens at the address of the run's backend, with TLS unless that is a Unix socket. */
MUST_CHECK int agent_server_listen(struct agent_server *server, struct error *err);

/* Closes every agent's connection. They dial again. */
void agent_server_disconnect_all(struct agent_server *server);

/* Disconnects all agents, and listens no more. */
void agent_server_stop(struct agent_server *server);

/* It must have been stopped. */
void agent_server_free(struct agent_server *server);
