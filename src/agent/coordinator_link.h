/* The agent's link to the coordinator. It sends heartbeats, and dials again whenever the connection
 * breaks or goes silent. */
#pragma once

#include "wire/connection.h"

struct coordinator_link {
    const char *address;
    struct connection connection;
    int64_t heard_ms; /* when the coordinator last spoke, on any connection */
    int64_t connected_ms;
    bool answered;   /* on this connection */
    int64_t wake_ms; /* when to call coordinator_link_tend() next */
};

void coordinator_link_init(struct coordinator_link *coordinator_link, const char *address);

/* Does what is due. True if that made a new connection, which needs a hello. */
bool coordinator_link_tend(struct coordinator_link *coordinator_link);

/* Drops the connection and all that is queued for it. The next one follows soon. */
void coordinator_link_hang_up(struct coordinator_link *coordinator_link);

/* True if there is a connection, and little is queued for it. */
bool coordinator_link_has_room(const struct coordinator_link *coordinator_link);

/* connection_read() and connection_next(), hanging up where those fail. */
void coordinator_link_read(struct coordinator_link *coordinator_link);
bool coordinator_link_next(struct coordinator_link *coordinator_link, struct message *message);
