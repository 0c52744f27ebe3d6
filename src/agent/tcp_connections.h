/* Lists the TCP connections to a local port, in this network namespace. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct tcp_connection {
    uint16_t peer_port;
    bool closing; /* one side has shut down, but a response may still be in flight */
};

struct tcp_connections {
    struct tcp_connection *items;
    size_t len;
};

/* Fills the empty `out`. Returns false if the system does not report connections. */
MUST_CHECK bool tcp_connections_list(uint16_t port, struct tcp_connections *out);

/* The slower fallback, which reads the entry of every socket in /proc/net. */
MUST_CHECK bool tcp_connections_list_from_proc(uint16_t port, struct tcp_connections *out);

/* Returns a non-blocking descriptor on which the kernel announces each TCP socket that is closed,
 * or -1 if it cannot. That needs no privilege. */
int tcp_connections_subscribe(void);

/* Adds the connections to `port` that were announced on `fd` since the last call, as closing ones.
 * Returns false if there were so many announcements that some are lost. */
MUST_CHECK bool tcp_connections_read_closed(int fd, uint16_t port, struct tcp_connections *out);

/* Leaves the list empty. */
void tcp_connections_free(struct tcp_connections *connections);
DEFINE_AUTO_STRUCT(struct tcp_connections, tcp_connections_free)
