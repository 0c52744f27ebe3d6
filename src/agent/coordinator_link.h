/* The agent's link to the coordinator. It sends heartbeats, and dials again whenever the connection
 * breaks or goes silent. */
#pragma once

#include "wire/link.h"

struct uplink {
    const char *address;
    struct link link;
    int64_t heard_ms; /* when the coordinator last spoke, on any connection */
    int64_t connected_ms;
    bool answered;   /* on this connection */
    int64_t wake_ms; /* when to call uplink_tend() next */
};

void uplink_init(struct uplink *uplink, const char *address);

/* Does what is due. True if that made a new connection, which needs a hello. */
bool uplink_tend(struct uplink *uplink);

/* Drops the connection and all that is queued for it. The next one follows soon. */
void uplink_hang_up(struct uplink *uplink);

/* True if there is a connection, and little is queued for it. */
bool uplink_has_room(const struct uplink *uplink);

/* link_read() and link_next(), hanging up where those fail. */
void uplink_read(struct uplink *uplink);
bool uplink_next(struct uplink *uplink, struct message *message);
