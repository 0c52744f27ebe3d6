/* The server of `drover forward`, which relays connections from a local port to a service. */
#pragma once

#include "client/client.h"
#include "platform/service_tunnel.h"

#define FORWARD_SERVER_ADDRESS "127.0.0.1"

struct forward_target {
    struct service_tunnel *tunnel; /* NULL if the service listens on this machine */
    int port;                      /* the service's own */
};

/* Fills in a zeroed target. The caller closes its tunnel. Fails if the run is not a running
 * service. */
MUST_CHECK int forward_server_find_target(struct client *client, struct forward_target *target,
                                          struct error *err);

/* Gives a listening socket. If `*port` is 0, it takes any free port and stores the number there. */
MUST_CHECK int forward_server_listen(int *port, int *out, struct error *err);

/* Relays each connection on a thread of its own, until a signal ends the process. It prints a
 * warning when a connection fails. */
_Noreturn void forward_server_run(struct forward_target target, int listener);
