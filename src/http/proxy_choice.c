#include "http/proxy_choice.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

struct ip {
    int64_t bits; /* 32 or 128; 0 for text that is no address */
    unsigned char bytes[16];
};

static struct ip ip_parse(const char *text)
{
    size_t len = strlen(text);
    AUTO_FREE char *bare = len > 2 && text[0] == '[' ? xstrndup(text + 1, len - 2) : xstrdup(text);
    struct ip ip = { 0 };
    if (inet_pton(AF_INET, bare, ip.bytes) == 1)
        ip.bits = 32;
    else if (inet_pton(AF_INET6, bare, ip.bytes) == 1)
        ip.bits = 128;
    return ip;
}

static bool is_in_cidr(const char *host, const char *network, int64_t prefix_bits)
{
    struct ip a = ip_parse(host);
    struct ip b = ip_parse(network);
    if (a.bits == 0 || a.bits != b.bits)
        return false;
    for (int64_t bit = 0; bit < MIN(prefix_bits, a.bits); bit++)
        if ((a.bytes[bit / 8] ^ b.bytes[bit / 8]) & (0x80 >> bit % 8))
            return false;
    return true;
}

static bool is_in_domain(const char *host, const char *domain)
{
    if (text_after(domain, "*."))
        domain++;
    if (!*domain || strlen(domain) > strlen(host))
        return false;
    const char *end = host + strlen(host) - strlen(domain);
    return strcasecmp(end, domain) == 0 && (domain[0] == '.' || end == host || end[-1] == '.');
}

/* Modifies `entry`. */
static bool matches(const struct url *server, char *entry)
{
    if (text_equal(entry, "*"))
        return true;
    char *slash = strchr(entry, '/');
    if (slash) {
        int64_t bits;
        *slash = '\0';
        return number_parse_int(slash + 1, &bits) && bits >= 0 &&
               is_in_cidr(server->host, entry, bits);
    }
    char *colon = strrchr(entry, ':');
    if (colon && !ip_parse(entry).bits) {
        *colon = '\0';
        if (!text_equal(colon + 1, server->port))
            return false;
    }
    return ip_parse(server->host).bits ? is_in_cidr(server->host, entry, 128)
                                       : is_in_domain(server->host, entry);
}

bool proxy_is_bypassed(const struct url *server, const char *no_proxy)
{
    if (text_equal(server->host, "localhost") || is_in_cidr(server->host, "127.0.0.0", 8) ||
        is_in_cidr(server->host, "::1", 128))
        return true;
    AUTO_FREE char *entries = xstrdup(no_proxy);
    for (char *rest = entries; rest;)
        if (matches(server, strsep(&rest, ", ")))
            return true;
    return false;
}

const struct url *proxy_parse(struct arena *arena, const char *text)
{
    struct url *proxy = arena_alloc(arena, sizeof(*proxy));
    if (!url_parse(arena, text, "http", proxy))
        return NULL;
    if (text_equal(proxy->scheme, "socks5"))
        proxy->scheme = "socks5h"; /* the proxy resolves names, as it does for kubectl */
    bool known = text_equal(proxy->scheme, "http") || text_equal(proxy->scheme, "https") ||
                 text_equal(proxy->scheme, "socks5h");
    return known ? proxy : NULL;
}

static const char *getenv_either_case(const char *upper, const char *lower)
{
    const char *value = getenv(upper);
    if (!value || !*value)
        value = getenv(lower);
    return value ? value : "";
}

int proxy_from_environment(struct arena *arena, const struct url *server, const struct url **out,
                           struct error *err)
{
    bool secure = url_is_secure(server);
    const char *upper = secure ? "HTTPS_PROXY" : "HTTP_PROXY";
    const char *lower = secure ? "https_proxy" : "http_proxy";
    const char *url = getenv_either_case(upper, lower);
    *out = NULL;
    if (!*url || proxy_is_bypassed(server, getenv_either_case("NO_PROXY", "no_proxy")))
        return 0;
    *out = proxy_parse(arena, url);
    if (!*out)
        return error_set(err, ERR_INVALID,
                         "%s or %s is not the URL of an http, https or socks5 proxy; correct it, "
                         "or add %s to NO_PROXY",
                         upper, lower, server->host);
    return 0;
}
