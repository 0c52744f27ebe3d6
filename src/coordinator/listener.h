/* Accepts connections at an address, and adds each to a set of peers. */
#pragma once

#include "coordinator/peer_connection.h"

struct listener;

struct listener_config {
    const char *address;
    struct peer_set *peers;

    /* If set, it is asked whether another connection can be taken. One that cannot waits in the
     * kernel's queue. It gets the context of `peers`, as does on_exhausted(). */
    bool (*has_room)(void *context);

    /* Called when descriptors have run out. A few have just been freed for dealing with that. */
    void (*on_exhausted)(void *context, const struct error *cause);
};

MUST_CHECK int listener_new(struct listener_config config, struct listener **out,
                            struct error *err);

/* Removes any socket file too. The peers stay connected. */
void listener_free(struct listener *listener);
