/* One client's connection: finds it a replica, then carries bytes both ways without reading them.
 * An end or a reset on one side is passed to the other, and a side that stops reading holds the
 * other back. */
#pragma once

#include <event2/event.h>

#include "balancer/replica_pool.h"
#include "base/macros.h"

/* What all relays share. */
struct relays {
    struct event_base *events;
    struct replica_pool replicas;
    int64_t wait_ms; /* a client that has no replica after this long is reset */
    size_t count;    /* each holds two descriptors at most */
    char chunk[64 * KIB];
};

/* Takes the socket, which must not block. The relay frees itself when it is over. */
void relay_start(struct relays *relays, int client_fd);

/* event_add() with a timeout. */
void relay_set_timer(struct event *timer, int64_t after_ms);
