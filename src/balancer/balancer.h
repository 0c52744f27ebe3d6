/* A local service's front door: a process that hands each TCP connection to a replica. It needs no
 * coordinator to go on, and supervisor.h is how one starts and steers it.
 *
 * It inherits three descriptors: the service's listening socket, a Unix one, and that one's file.
 * Whoever connects to the second sends lines, each with the ports of all the replicas that are
 * ready.
 *
 * It stops listening on SIGTERM or when that file is deleted, and returns when its last connection
 * has ended. */
#pragma once

#include "base/error.h"

/* The main binary's first argument. */
#define BALANCER_MODE "balancer"

MUST_CHECK int balancer_run(struct error *err);
