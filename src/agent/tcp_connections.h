/* The TCP connections that clients have to a port, in this network namespace. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct tcp_connection {
    uint16_t peer_port;
    bool closing; /* one side has said all, but an answer may still be on its way */
};

struct connections {
    struct tcp_connection *items;
    size_t len;
};

/* Fills the empty `out`. False if the system does not tell. */
MUST_CHECK bool connections_list(uint16_t port, struct connections *out);

/* The slow way, which connections_list() falls back on: it reads of every socket that there is. */
MUST_CHECK bool connections_list_from_proc(uint16_t port, struct connections *out);

/* Leaves the list empty. */
void connections_free(struct connections *connections);
DEFINE_AUTO_STRUCT(struct connections, connections_free)
