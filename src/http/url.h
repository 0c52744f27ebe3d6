/* Parses, compares and builds URLs. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/buf.h"

struct url {
    const char *scheme;
    const char *host; /* in lower case; an IPv6 address has its brackets */
    const char *port; /* the scheme's default port if none is given */
    const char *path; /* without a trailing slash, so often "" */
    const char *user; /* still percent-encoded, as is the password; NULL if missing */
    const char *password;
};

/* Splits `text` into parts that live in the arena. Text without a scheme gets `default_scheme`.
 * Returns false if it is not a URL. */
MUST_CHECK bool url_parse(struct arena *arena, const char *text, const char *default_scheme,
                          struct url *out);

/* True if the scheme is https. */
bool url_is_secure(const struct url *url);

/* True if the scheme is http or https. */
bool url_is_http(const struct url *url);

/* True if both have the same scheme, host and port. */
bool url_same_origin(const struct url *a, const struct url *b);

/* Resolves `reference`, which may be relative, against the URL `base`. Returns NULL if either is
 * malformed. The caller frees the result. */
char *url_resolve(const char *base, const char *reference);

/* Appends `text`, percent-encoding all but letters, digits and -._~ */
void url_add_escaped(struct buf *out, const char *text);

/* Decodes percent escapes. The caller frees the result. */
NEVER_NULL char *url_unescape(const char *text);

/* Appends KEY=VALUE to the query of the URL or path in `out`, starting a query if there is none. It
 * escapes the value, and appends nothing if that is NULL. */
void url_add_query(struct buf *out, const char *key, const char *value);
