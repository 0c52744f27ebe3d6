/* Chooses an HTTP proxy by kubectl's rules, which differ from libcurl's. */
#pragma once

#include "base/error.h"
#include "http/url.h"

/* Parses the URL of an http, https or socks5 proxy into the arena. Returns NULL for anything
 * else. */
const struct url *proxy_parse(struct arena *arena, const char *text);

/* True if `server` is on loopback, or matches an entry of `no_proxy`: `*`, an address, a CIDR
 * block, a domain with all under it, or `.domain` for only what is under it. An address or a
 * domain may have a port. */
bool proxy_is_bypassed(const struct url *server, const char *no_proxy);

/* Finds the proxy for `server` in HTTPS_PROXY or HTTP_PROXY, and NO_PROXY, in upper or lower case.
 * Sets `out` to NULL if there is none. Fails with ERR_INVALID if the variable holds no proxy's
 * URL. */
MUST_CHECK int proxy_from_environment(struct arena *arena, const struct url *server,
                                      const struct url **out, struct error *err);
