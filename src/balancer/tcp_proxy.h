/* Connects each client to a replica, and copies bytes both ways without interpreting them. A close
 * or a reset on one side is passed to the other, and a side that stops reading holds the other
 * back. While no replica is ready, clients are held, and what they send stays in the kernel. */
#pragma once

#include <event2/event.h>
#include <sys/queue.h>

#include "balancer/replica_pool.h"
#include "base/macros.h"

/* The state that all connections share. */
struct tcp_proxy {
    struct event_base *events;
    struct replica_pool replicas;
    int64_t wait_ms; /* a client that has no replica after this long is reset */
    size_t count;    /* open connections, each of which holds at most two descriptors */

    TAILQ_HEAD(, proxy_connection) held; /* oldest first */
    int64_t held_count;
    struct event *held_timer;

    /* The owner may set these back to 0. */
    int64_t arrived;
    int64_t expired; /* clients that were reset after `wait_ms` */

    char chunk[64 * KIB];
};

void tcp_proxy_init(struct tcp_proxy *proxy, struct event_base *events, int64_t wait_ms);

/* It must have no connections. */
void tcp_proxy_free(struct tcp_proxy *proxy);

/* Looks at the held clients again. Call it after changing `replicas` or `wait_ms`. */
void tcp_proxy_review_held(struct tcp_proxy *proxy);

/* Takes ownership of the client's non-blocking socket. The connection frees itself when it ends. */
void tcp_proxy_accept(struct tcp_proxy *proxy, int client_fd);

/* event_add() with a timeout. */
void tcp_proxy_set_timer(struct event *timer, int64_t after_ms);
