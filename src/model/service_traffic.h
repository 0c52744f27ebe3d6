/* What a service's balancer has seen of its clients. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct service_traffic {
    bool is_known; /* false, like all else, unless a balancer is reporting */

    /* Every new connection is held, and none can reach a replica any more. Those that did are in
     * these counts, or will be in their replica's next sample. */
    bool is_diverted;

    int64_t open; /* connections that are held, or that a replica has not ended */
    int64_t held; /* of those, the ones that have no replica yet */

    /* These count from the previous observation. */
    int64_t arrived;
    int64_t expired; /* held for too long, and then reset */
};
