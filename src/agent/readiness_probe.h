/* A non-blocking readiness probe, by TCP or HTTP, for a server on this machine. */
#pragma once

#include <poll.h>

#include "agent/tcp_connections.h"
#include "base/buf.h"
#include "base/strlist.h"

#define PROBE_TIMEOUT_MS 5000

struct probe {
    uint16_t port;
    const char *path;       /* the path to GET; "" if a TCP connection is enough */
    struct strlist hosts;   /* tried in order; loopback comes last */
    size_t reachable_hosts; /* how many of `hosts`, from the start, clients can reach */
    int64_t timeout_ms;
    struct buf why; /* why the last try failed; empty if it succeeded */

    int fd; /* -1 between tries */
    size_t host;
    bool request_sent;
    bool has_result;
    struct buf response;
    int64_t deadline_ms;
    uint16_t own_ports[64]; /* the local ports of its recent connections */
    size_t dials;
};

/* `path` is borrowed. Clients connect to one of `addresses`, or over loopback if that is empty. */
void probe_init(struct probe *probe, uint16_t port, const char *path,
                const struct strlist *addresses);

/* Adds this machine's addresses, other than loopback and link-local ones. */
void probe_find_addresses(struct strlist *addresses);

/* Starts a try, or continues the current one. Returns true once the try is over and `why` holds
 * the result. Until then, call it again when probe_poll() is ready, or at `deadline_ms`. */
bool probe_advance(struct probe *probe);

struct pollfd probe_poll(const struct probe *probe);

/* Abandons the current try, if any. */
void probe_cancel(struct probe *probe);

/* True if the connection is one of the probe's own, and not a client's. */
bool probe_owns(const struct probe *probe, struct tcp_connection connection);

void probe_free(struct probe *probe);
