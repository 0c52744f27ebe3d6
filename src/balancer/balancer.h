/* The load balancer of a local service: a process that forwards each TCP connection to a replica.
 * It keeps running without a coordinator. supervisor.h starts and controls it.
 *
 * It inherits three descriptors: the service's listening socket, a listening Unix socket for
 * control, and the file of that Unix socket. A supervisor connects to the control socket and sends
 * lines, each listing the ports of all ready replicas.
 *
 * It stops listening on SIGTERM or when the socket's file is deleted, and returns when its last
 * connection has ended. */
#pragma once

#include "base/error.h"

/* The first argument with which the drover binary runs as a balancer. */
#define BALANCER_MODE "balancer"

MUST_CHECK int balancer_run(struct error *err);
