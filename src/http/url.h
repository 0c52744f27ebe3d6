/* The URL of a server or a proxy, taken apart. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

struct url {
    const char *scheme;
    const char *host; /* in lower case; an IPv6 address has its brackets */
    const char *port; /* the scheme's usual one, if none is given */
    const char *path; /* with no slash at its end, so often "" */
    const char *user; /* this and the password are still escaped; NULL if there is none */
    const char *password;
};

/* Text without a scheme has `usual_scheme`. False if it is no URL. */
MUST_CHECK bool url_parse(struct arena *arena, const char *text, const char *usual_scheme,
                          struct url *out);

bool url_is_secure(const struct url *address);
