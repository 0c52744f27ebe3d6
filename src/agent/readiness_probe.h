/* Asks a server on this machine whether it is ready, without ever blocking. */
#pragma once

#include <poll.h>

#include "agent/tcp_connections.h"
#include "base/buf.h"
#include "base/strlist.h"

#define PROBE_TIMEOUT_MS 5000

struct probe {
    uint16_t port;
    const char *path;     /* to GET; "" if a connection is enough */
    struct strlist hosts; /* tried in order; loopback comes last */
    size_t good_hosts;    /* how many of those its clients use */
    int64_t timeout_ms;
    struct buf why; /* the last try missed; empty if it did not */

    int fd; /* -1 between tries */
    size_t host;
    bool asked;
    bool judged;
    struct buf answer;
    int64_t deadline_ms;
    uint16_t own_ports[64]; /* those that it last dialled from */
    size_t dials;
};

/* Borrows `path`. Clients come to one of `addresses`, or over loopback if there are none. */
void probe_init(struct probe *probe, uint16_t port, const char *path,
                const struct strlist *addresses);

/* Adds this machine's addresses, other than loopback and link-local ones. */
void probe_find_addresses(struct strlist *addresses);

/* Begins a try, or takes the one that is under way further. True once it is over, and `why` holds
 * the result. Until then, call again upon probe_poll(), or at `deadline_ms`. */
bool probe_advance(struct probe *probe);

struct pollfd probe_poll(const struct probe *probe);

/* Gives up any try that is under way. */
void probe_cancel(struct probe *probe);

bool probe_owns(const struct probe *probe, struct tcp_connection connection);

void probe_free(struct probe *probe);
