/* Chooses TCP ports for replicas, gangs and tasks. A server may load for minutes before it
 * listens. Each port is therefore claimed with a host lock, and lies outside the kernel's
 * ephemeral range. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"

/* The least time that a claim lasts. By then the replica is listening, which itself keeps others
 * off the port. */
#define PORTS_CLAIM_MS (15 * MINUTE_MS)

struct port_range {
    int first;
    int count;
};

struct port_claim {
    int port;
    int fd;
    int64_t until_ms;
};

struct ports {
    struct port_range range;
    struct port_claim *claims;
    size_t claim_count;
    int64_t renewed_ms;
};

/* Returns the range to choose from, given the kernel's ephemeral range. The two overlap only if
 * too few ports are left outside the ephemeral range. */
struct port_range ports_range_outside(struct port_range ephemeral);

struct ports ports_new(void);

/* Claims and returns an unused port. If there is none, it returns the range's first port, so
 * that the server fails with its own error message. */
int ports_choose(struct ports *ports, int64_t now_ms);

/* Returns a port for the next of a series of tasks. It holds a single claim, and keeps the same
 * port as long as that is unused between tasks. */
int ports_renew(struct ports *ports, int64_t now_ms);

void ports_free(struct ports *ports);
