/* A service's load balancer: a process that forwards each TCP connection to a replica, and holds it
 * while none is ready. Locally every connection goes through it, and it keeps running without a
 * coordinator. On a cluster it takes the connections of a service that has no ready replica.
 * supervisor.h starts and controls it.
 *
 * It inherits three descriptors: the service's listening socket, a listening Unix socket for
 * control, and the file of that Unix socket. A supervisor connects to the control socket and sends
 * lines, each listing all ready replicas as replica_pool_set() takes them. For a service that may
 * sleep, the line ends with BALANCER_WAIT_WORD and the milliseconds for which to hold a client. The
 * balancer then sends a report, and another whenever the numbers change.
 *
 * It stops listening on SIGTERM or when the socket's file is deleted, and returns when its last
 * connection has ended. */
#pragma once

#include "base/error.h"

/* The first argument with which the drover binary runs as a balancer. */
#define BALANCER_MODE "balancer"

#define BALANCER_WAIT_WORD "wait="

/* A report is a line of these numbers. See struct service_traffic for all but the first. */
enum balancer_report {
    BALANCER_REPORT_READY, /* replicas */
    BALANCER_REPORT_OPEN,
    BALANCER_REPORT_HELD,
    BALANCER_REPORT_ARRIVED,
    BALANCER_REPORT_EXPIRED,
    BALANCER_REPORT_COUNT,
};

MUST_CHECK int balancer_run(struct error *err);
