/* Chooses a proxy by kubectl's rules, which are not libcurl's. */
#pragma once

#include "base/error.h"
#include "http/url.h"

/* NULL unless `text` is the URL of an http, https or socks5 proxy. */
const struct url *proxy_parse(struct arena *arena, const char *text);

/* True if `server` is on loopback, or matches an entry of `no_proxy`: `*`, an address, a CIDR
 * block, a domain with all under it, or `.domain` for only what is under it. An address or a
 * domain may have a port. */
bool proxy_is_bypassed(const struct url *server, const char *no_proxy);

/* Reads HTTPS_PROXY or HTTP_PROXY, and NO_PROXY, in either case. Gives NULL for no proxy. */
MUST_CHECK int proxy_from_environment(struct arena *arena, const struct url *server,
                                      const struct url **out, struct error *err);
