/* Connects each client to a replica, and copies bytes both ways without interpreting them. A close
 * or a reset on one side is passed to the other, and a side that stops reading holds the other
 * back. */
#pragma once

#include <event2/event.h>

#include "balancer/replica_pool.h"
#include "base/macros.h"

/* The state that all connections share. */
struct tcp_proxy {
    struct event_base *events;
    struct replica_pool replicas;
    int64_t wait_ms; /* a client that has no replica after this long is reset */
    size_t count;    /* open connections, each of which holds at most two descriptors */
    char chunk[64 * KIB];
};

/* Takes ownership of the client's non-blocking socket. The connection frees itself when it ends. */
void tcp_proxy_accept(struct tcp_proxy *proxy, int client_fd);

/* event_add() with a timeout. */
void tcp_proxy_set_timer(struct event *timer, int64_t after_ms);
