/* Finds a registry's credential in Docker's config.json, or through a credential helper named
 * there. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A zeroed struct means anonymous access. */
struct docker_credential {
    const char *user;
    const char *password;
    const char *refresh_token; /* an "identity token", in place of the password */
    const char *source;        /* the file or the helper that it came from */
};

/* Reads $DOCKER_CONFIG/config.json, or else ~/.docker/config.json. If it finds nothing, it succeeds
 * with an anonymous credential. The strings live in the arena. */
MUST_CHECK int docker_credentials_find(struct arena *arena, const char *host,
                                       struct docker_credential *out, struct error *err);
