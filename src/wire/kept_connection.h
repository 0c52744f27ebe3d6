/* Keeps an encrypted connection open between the short-lived children of one process, so that each
 * can do without a handshake. Only one child may use it at a time.
 *
 * A child takes the connection, and puts it back after a whole exchange. If the child is killed in
 * between, the connection closes with it, so no other finds it in the middle of a message. */
#pragma once

#include "wire/connection.h"
#include "wire/tls_client.h"

/* How long an agent's connection for transfers may be idle. The coordinator may have vanished
 * since, which only a long wait would show. */
#define KEPT_CONNECTION_MS SECOND_MS

struct kept_connection;

/* Call this in the parent. `client` must outlive the result. A connection that has been idle for
 * `max_idle_ms` is not used again. */
MUST_CHECK int kept_connection_new(struct tls_client *client, int64_t max_idle_ms,
                                   struct kept_connection **out, struct error *err);

void kept_connection_free(struct kept_connection *kept);
DEFINE_AUTO(struct kept_connection, kept_connection_free)

/* Opens a closed connection with the one that was put back. Returns false if there is none. */
MUST_CHECK bool kept_connection_take(struct kept_connection *kept, struct connection *connection);

/* Encrypts a new connection so that it can be put back. Call it only after kept_connection_take()
 * has returned false, or the connection that it gave has been closed. */
void kept_connection_use_tls(struct kept_connection *kept, struct connection *connection);

/* Leaves the connection for the next child, and closes it in this one. Everything sent on it must
 * have been answered. */
void kept_connection_put_back(struct kept_connection *kept, struct connection *connection);
