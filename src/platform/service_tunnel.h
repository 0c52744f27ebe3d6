/* Connects this machine to the replicas of a service that runs elsewhere, for `drover forward`. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"

struct service_tunnel {
    int port; /* the service's own */

    /* Gives a socket that is connected to the next ready replica, and waits a while if there is
     * none. Any number of threads may call it at once. */
    int (*connect)(struct service_tunnel *tunnel, int *out, struct error *err);

    /* No call of connect() may be under way. */
    void (*close)(struct service_tunnel *tunnel);
};

static inline void service_tunnel_close(struct service_tunnel *tunnel)
{
    if (tunnel)
        tunnel->close(tunnel);
}
DEFINE_AUTO(struct service_tunnel, service_tunnel_close)
