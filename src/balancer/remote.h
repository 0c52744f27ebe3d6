/* Non-blocking TCP sockets between machines, for a balancer on a cluster. They notice a peer that
 * has vanished, but like those of loopback.h never time out on one that has stopped reading. */
#pragma once

#include "base/error.h"

/* Listens on every interface. */
MUST_CHECK int remote_listen(int port, int *out, struct error *err);

/* Starts to connect to a numeric IP address. Returns a descriptor whose connection may still be in
 * progress, or -1. */
int remote_dial(const char *host, int port);
