/* What the engine knows of a service's idleness; see sleep.h. None of it is saved, so a new
 * coordinator waits for a whole `down_after` again. */
#pragma once

#include "model/service_traffic.h"

struct sleep_state {
    struct service_traffic traffic; /* as last observed */
    int64_t used_ms;                /* when it last had a connection, or may have had one */
    int64_t client_ms;              /* the same, without the time that it took to start */
    int64_t woke_ms;
    int64_t diverted_ms; /* since when no new connection can reach a replica, or 0 */
    bool is_diverting;   /* it is about to sleep, unless a connection comes */
    bool is_watched;     /* it could sleep at the last decision too */
    bool is_idle;        /* it may sleep, and has had no client for `down_after` */
    bool had_ready;      /* some replica was ready at the last decision */
    int64_t expired;     /* clients that were closed since a replica last got ready */
    char *expiry_text;   /* why, or NULL */
};
