#include "base/ports.h"

#include <netinet/in.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/host_lock.h"

/* Above the ports that people usually choose, and below Kubernetes's node ports. */
static const struct port_range DEFAULT_RANGE = { 20000, 10000 };

#define FIRST_UNPRIVILEGED 1024
#define FEWEST_PORTS 500

/* A task that ends sooner than this has served nobody, so its port is not tested again. */
#define FRESH_MS 10

struct port_range ports_range_outside(struct port_range ephemeral)
{
    int end = ephemeral.first + ephemeral.count;
    if (ephemeral.first >= DEFAULT_RANGE.first + DEFAULT_RANGE.count || end <= DEFAULT_RANGE.first)
        return DEFAULT_RANGE;
    struct port_range below = { FIRST_UNPRIVILEGED, ephemeral.first - FIRST_UNPRIVILEGED };
    struct port_range above = { end, UINT16_MAX + 1 - end };
    return above.count >= FEWEST_PORTS   ? above
           : below.count >= FEWEST_PORTS ? below
                                         : DEFAULT_RANGE;
}

struct ports ports_new(void)
{
    AUTO(buf_free) struct buf text = { 0 };
    struct error ignored;
    if (fs_read("/proc/sys/net/ipv4/ip_local_port_range", KIB, &text, &ignored) < 0)
        return (struct ports){ .range = DEFAULT_RANGE };
    char *rest;
    int first = (int)strtol(buf_str(&text), &rest, 10);
    int last = (int)strtol(rest, NULL, 10);
    return (struct ports){ .range = ports_range_outside(
                               (struct port_range){ first, last - first + 1 }) };
}

/* Binds as the strictest server would: on every address, and without SO_REUSEADDR. */
static bool is_unused(int port)
{
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port) };
    struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons((uint16_t)port) };
    AUTO_FD int fd = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int)) == 0)
        return bind(fd, (struct sockaddr *)&ipv6, sizeof(ipv6)) == 0;
    fd_close(&fd);
    fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && bind(fd, (struct sockaddr *)&ipv4, sizeof(ipv4)) == 0;
}

static bool claim(struct ports *ports, int port, int64_t now_ms)
{
    AUTO_FREE char *name = xasprintf("port/%d", port);
    struct port_claim taken = { port, host_lock_acquire(name), now_ms + PORTS_CLAIM_MS };
    if (taken.fd >= 0)
        PUSH(ports->claims, ports->claim_count, taken);
    return taken.fd >= 0;
}

static void drop_claims_that_end_by(struct ports *ports, int64_t when_ms)
{
    size_t kept = 0;
    for (size_t i = 0; i < ports->claim_count; i++)
        if (ports->claims[i].until_ms > when_ms)
            ports->claims[kept++] = ports->claims[i];
        else
            close(ports->claims[i].fd);
    ports->claim_count = kept;
}

/* A random start makes it unlikely to pick a port whose claim was lost when a coordinator died. */
int ports_choose(struct ports *ports, int64_t now_ms)
{
    drop_claims_that_end_by(ports, now_ms);
    uint16_t start;
    if (getrandom(&start, sizeof(start), GRND_NONBLOCK) != sizeof(start))
        start = (uint16_t)now_ms;
    for (int i = 0; i < ports->range.count; i++) {
        int port = ports->range.first + (start + i) % ports->range.count;
        if (!claim(ports, port, now_ms))
            continue;
        if (is_unused(port))
            return port;
        close(ports->claims[--ports->claim_count].fd);
    }
    return ports->range.first;
}

int ports_renew(struct ports *ports, int64_t now_ms)
{
    bool is_fresh = now_ms - ports->renewed_ms < FRESH_MS;
    if (ports->claim_count > 0 && is_fresh)
        return ports->claims[0].port;
    ports->renewed_ms = now_ms;
    if (ports->claim_count > 0 && is_unused(ports->claims[0].port))
        return ports->claims[0].port;
    drop_claims_that_end_by(ports, NEVER_MS);
    return ports_choose(ports, now_ms);
}

void ports_free(struct ports *ports)
{
    drop_claims_that_end_by(ports, NEVER_MS);
    free(ports->claims);
}
