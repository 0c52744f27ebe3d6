/* Ports for replicas, gangs and tasks. A server may load for minutes before it listens, so each
 * port is claimed against other runs, and lies outside the range from which the kernel serves
 * outgoing connections. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/clock.h"

/* How long a claim lasts at least. By then the replica listens, which is claim enough. */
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

/* The range to use, given the kernel's. They overlap only where that leaves next to nothing. */
struct port_range ports_range_beside(struct port_range ephemeral);

struct ports ports_new(void);

/* Claims a port that nothing uses. If the range has none, it gives one that the replica will fail
 * on, in words of its own. */
int ports_choose(struct ports *ports, int64_t now_ms);

/* For one task after another: holds a single claim, and keeps its port for as long as it is unused
 * between them. */
int ports_renew(struct ports *ports, int64_t now_ms);

void ports_free(struct ports *ports);
