#include "agent/readiness_probe.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/socket.h"
#include "base/text.h"

/* Servers log an error when a client disconnects in mid-response, so the probe briefly waits for
 * the rest. */
#define REST_OF_RESPONSE_MS 250
#define STATUS_LINE_BYTES (sizeof("HTTP/1.1 200") - 1)
#define READ_BYTES (16 * KIB)

void probe_init(struct probe *probe, uint16_t port, const char *path,
                const struct strlist *addresses)
{
    *probe = (struct probe){ port, path, .timeout_ms = PROBE_TIMEOUT_MS, .fd = -1 };
    strlist_add_all(&probe->hosts, addresses);
    strlist_add(&probe->hosts, "127.0.0.1");
    strlist_add(&probe->hosts, "::1");
    probe->reachable_hosts = addresses->len ? addresses->len : probe->hosts.len;
}

static const void *address_of(const struct ifaddrs *interface)
{
    const void *address = interface->ifa_addr;
    const struct sockaddr_in *ipv4 = address;
    const struct sockaddr_in6 *ipv6 = address;
    if (!address || (interface->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
        return NULL;
    if (ipv4->sin_family == AF_INET)
        return &ipv4->sin_addr;
    return ipv6->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&ipv6->sin6_addr)
               ? &ipv6->sin6_addr
               : NULL;
}

void probe_find_addresses(struct strlist *addresses)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return;
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        char text[INET6_ADDRSTRLEN];
        const void *address = address_of(each);
        if (address && inet_ntop(each->ifa_addr->sa_family, address, text, sizeof(text)))
            strlist_add(addresses, text);
    }
    freeifaddrs(all);
}

/* Records the try's result. An empty text means that the server is ready. */
static PRINTF(2) void set_result(struct probe *probe, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_set_len(&probe->why, 0);
    buf_vaddf(&probe->why, format, args);
    va_end(args);
    probe->has_result = true;
}

static uint16_t local_port(int fd)
{
    /* The port is at the same offset in both address families. */
    struct sockaddr_in6 address = { 0 };
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) });
    return ntohs(address.sin6_port);
}

static bool dial(struct probe *probe)
{
    AUTO_FREE char *address = xasprintf("%s:%d", probe->hosts.items[probe->host], probe->port);
    struct error refused;
    if (socket_dial(address, &probe->fd, &refused) < 0)
        return false;
    uint16_t own_port = local_port(probe->fd);
    probe->own_ports[++probe->dials % ARRAY_LEN(probe->own_ports)] = own_port;
    if (own_port != probe->port)
        return true;
    /* The socket has connected to itself. Reset it, so that it does not linger on the server's
     * port. */
    setsockopt(probe->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
    return false;
}

/* Returns true once a connection was accepted, even if it has been closed since. */
static bool find_listener(struct probe *probe)
{
    for (; probe->host < probe->hosts.len; probe->host++) {
        if (probe->fd >= 0 || dial(probe)) {
            if (poll(&(struct pollfd){ probe->fd, POLLOUT, 0 }, 1, 0) == 0)
                return false;
            int cause = 0;
            getsockopt(probe->fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){ sizeof(cause) });
            if (cause == 0 || cause == ECONNRESET || cause == EPIPE)
                return true;
        }
        fd_close(&probe->fd);
    }
    set_result(probe, "nothing listens on port %d", probe->port);
    return false;
}

static void send_request(struct probe *probe)
{
    const char *host = probe->hosts.items[probe->host];
    bool is_ipv6 = strchr(host, ':') != NULL;
    AUTO_FREE char *request =
        xasprintf("GET %s HTTP/1.1\r\nHost: %s%s%s:%d\r\nUser-Agent: drover\r\n"
                  "Accept: */*\r\nConnection: close\r\n\r\n",
                  probe->path, is_ipv6 ? "[" : "", host, is_ipv6 ? "]" : "", probe->port);
    /* A failure is reported by the next read. */
    send(probe->fd, request, strlen(request), MSG_NOSIGNAL);
    probe->request_sent = true;
}

static void check_response(struct probe *probe)
{
    const char *version = text_after(buf_str(&probe->response), "HTTP/");
    const char *space = version ? strchr(version, ' ') : NULL;
    long status = space ? strtol(space, NULL, 10) : 0;
    if (status >= 200 && status < 400)
        set_result(probe, "%s", "");
    else if (status > 0)
        set_result(probe, "GET %s gave %ld", probe->path, status);
    else
        set_result(probe, "GET %s gave %s", probe->path,
                   probe->response.len ? "an answer that is not HTTP" : "no answer");
    probe->deadline_ms = clock_steady_ms() + REST_OF_RESPONSE_MS;
}

/* Returns true if more may arrive. */
static bool read_response(struct probe *probe)
{
    char block[READ_BYTES];
    ssize_t got = recv(probe->fd, block, sizeof(block), 0);
    bool open = got > 0 || (got < 0 && errno == EAGAIN);
    if (got > 0)
        buf_add(&probe->response, block, MIN((size_t)got, STATUS_LINE_BYTES - probe->response.len));
    if (!probe->has_result && (!open || probe->response.len == STATUS_LINE_BYTES))
        check_response(probe);
    return open;
}

/* Returns true if the try has to wait. */
static bool step(struct probe *probe)
{
    if (probe->request_sent)
        return read_response(probe);
    if (!find_listener(probe))
        return !probe->has_result;
    if (probe->host >= probe->reachable_hosts)
        set_result(probe, "it listens only on %s, which no other pod can reach; listen on 0.0.0.0",
                   probe->hosts.items[probe->host]);
    else if (*probe->path)
        send_request(probe);
    else
        set_result(probe, "%s", "");
    return probe->request_sent;
}

bool probe_advance(struct probe *probe)
{
    if (probe->fd < 0)
        probe->deadline_ms = clock_steady_ms() + probe->timeout_ms;
    if (step(probe) && clock_steady_ms() < probe->deadline_ms)
        return false;
    if (!probe->has_result && probe->request_sent)
        set_result(probe, "GET %s timed out", probe->path);
    else if (!probe->has_result)
        set_result(probe, "a connection to port %d timed out", probe->port);
    probe_cancel(probe);
    return true;
}

struct pollfd probe_poll(const struct probe *probe)
{
    return (struct pollfd){ probe->fd, probe->request_sent ? POLLIN : POLLOUT, 0 };
}

void probe_cancel(struct probe *probe)
{
    fd_close(&probe->fd);
    buf_free(&probe->response);
    probe->host = 0;
    probe->request_sent = probe->has_result = false;
}

/* A port that the probe has released may belong to a client by now, so an old port matches only
 * a closing connection. */
bool probe_owns(const struct probe *probe, struct tcp_connection connection)
{
    size_t latest = probe->dials % ARRAY_LEN(probe->own_ports);
    for (size_t i = 0; i < ARRAY_LEN(probe->own_ports); i++)
        if (probe->own_ports[i] == connection.peer_port &&
            (connection.closing || (i == latest && probe->fd >= 0)))
            return true;
    return false;
}

void probe_free(struct probe *probe)
{
    probe_cancel(probe);
    strlist_free(&probe->hosts);
    buf_free(&probe->why);
}
