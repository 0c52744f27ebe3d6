#include "agent/tcp_connections.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fs.h"

#define OPEN_STATES (1U << TCP_ESTABLISHED)
#define CLOSING_STATES (1U << TCP_CLOSE_WAIT | 1U << TCP_FIN_WAIT1 | 1U << TCP_LAST_ACK)
#define REPLY_BYTES (8 * KIB)
#define MAX_ANNOUNCEMENTS 4096 /* at one call, since a busy server never runs out of them */

/* From sock_diag(7). musl comes without the kernel's headers. */
enum {
    DIAG_PROTOCOL = 4,
    DIAG_DONE = 3,
    DIAG_BY_FAMILY = 20,
    DIAG_REQUEST_DUMP = 0x301,
    DIAG_ALIGNMENT = 4,
    DIAG_GROUPS_TCP_DESTROY = 1 << 0 | 1 << 2, /* for IPv4 and IPv6 */
};

struct netlink_address {
    uint16_t family;
    uint16_t padding;
    uint32_t port;
    uint32_t groups;
};

struct diag_header {
    uint32_t len;
    uint16_t type;
    uint16_t flags;
    uint32_t sequence;
    uint32_t sender;
};

struct diag_socket {
    uint16_t port;
    uint16_t peer_port;
    uint32_t rest[11];
};

struct diag_request {
    struct diag_header header;
    uint8_t family;
    uint8_t protocol;
    uint16_t extensions;
    uint32_t states;
    struct diag_socket socket;
};

struct diag_reply {
    struct diag_header header;
    union {
        int32_t error; /* in a DIAG_DONE reply */
        struct {
            uint8_t family;
            uint8_t state;
        };
    };
    struct diag_socket socket;
};

static void add(struct tcp_connections *out, unsigned long state, uint16_t peer_port)
{
    uint32_t bit = state <= TCP_CLOSING ? 1U << state : 0;
    struct tcp_connection connection = { peer_port, .closing = bit & CLOSING_STATES };
    if (bit & (OPEN_STATES | CLOSING_STATES))
        PUSH(out->items, out->len, connection);
}

static bool query_sock_diag(int fd, uint8_t family, uint16_t port, struct tcp_connections *out)
{
    struct diag_request request = {
        .header = { sizeof(request), DIAG_BY_FAMILY, DIAG_REQUEST_DUMP, 0, 0 },
        .family = family,
        .protocol = IPPROTO_TCP,
        .states = OPEN_STATES | CLOSING_STATES,
        .socket.port = htons(port),
    };
    if (send(fd, &request, sizeof(request), 0) < 0)
        return false;
    char block[REPLY_BYTES];
    for (ssize_t got; (got = recv(fd, block, sizeof(block), MSG_DONTWAIT)) > 0;) {
        for (size_t at = 0; at < (size_t)got;) {
            struct diag_reply reply = { 0 };
            memcpy(&reply, block + at, MIN(sizeof(reply), (size_t)got - at));
            if (reply.header.type != DIAG_BY_FAMILY || reply.header.len < sizeof(reply))
                return reply.header.type == DIAG_DONE && reply.error == 0;
            if (ntohs(reply.socket.port) == port)
                add(out, reply.state, ntohs(reply.socket.peer_port));
            at += ((size_t)reply.header.len + DIAG_ALIGNMENT - 1) / DIAG_ALIGNMENT * DIAG_ALIGNMENT;
        }
    }
    return false;
}

/* Each line starts "NUMBER: ADDRESS:PORT ADDRESS:PORT STATE", all but the first in hexadecimal. */
static bool read_table(const char *path, uint16_t port, struct tcp_connections *out)
{
    FILE *table = fopen(path, "re");
    if (!table)
        return false;
    for (char line[256]; fgets(line, sizeof(line), table);) {
        char *field = strchr(line, ':');
        field = field ? strchr(field + 1, ':') : NULL;
        if (!field || strtoul(field + 1, &field, 16) != port || !(field = strchr(field, ':')))
            continue;
        uint16_t peer_port = (uint16_t)strtoul(field + 1, &field, 16);
        add(out, strtoul(field, NULL, 16), peer_port);
    }
    fclose(table);
    return true;
}

bool tcp_connections_list_from_proc(uint16_t port, struct tcp_connections *out)
{
    bool has_ipv4 = read_table("/proc/net/tcp", port, out);
    return read_table("/proc/net/tcp6", port, out) || has_ipv4;
}

bool tcp_connections_list(uint16_t port, struct tcp_connections *out)
{
    AUTO_FD int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, DIAG_PROTOCOL);
    if (fd >= 0 && query_sock_diag(fd, AF_INET, port, out) &&
        query_sock_diag(fd, AF_INET6, port, out))
        return true;
    tcp_connections_free(out);
    return tcp_connections_list_from_proc(port, out);
}

int tcp_connections_subscribe(void)
{
    struct netlink_address address = { .family = AF_NETLINK, .groups = DIAG_GROUPS_TCP_DESTROY };
    AUTO_FD int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, DIAG_PROTOCOL);
    return fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address)) == 0 ? fd_steal(&fd)
                                                                                  : -1;
}

/* Each announcement is a datagram of its own, of which only the start matters. */
bool tcp_connections_read_closed(int fd, uint16_t port, struct tcp_connections *out)
{
    bool is_complete = true;
    for (size_t i = 0; i < MAX_ANNOUNCEMENTS; i++) {
        struct diag_reply reply;
        ssize_t got = recv(fd, &reply, sizeof(reply), 0);
        if (got < 0 && errno != ENOBUFS)
            return is_complete;
        is_complete = is_complete && got >= 0;
        if (got == sizeof(reply) && ntohs(reply.socket.port) == port && reply.socket.peer_port)
            add(out, TCP_LAST_ACK, ntohs(reply.socket.peer_port));
    }
    return false;
}

void tcp_connections_free(struct tcp_connections *connections)
{
    free(connections->items);
    *connections = (struct tcp_connections){ 0 };
}
