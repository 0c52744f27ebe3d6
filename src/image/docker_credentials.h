/* The credentials that Docker's config.json, or a helper that it names, has for a registry. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* A zeroed one is anonymous. */
struct identity {
    const char *user;
    const char *password;
    const char *refresh_token; /* an "identity token", in place of the password */
    const char *source;        /* the file or the helper that it came from */
};

/* Reads $DOCKER_CONFIG/config.json, or else ~/.docker/config.json. It is no error to find nothing.
 * The texts live in the arena. */
MUST_CHECK int docker_credentials_find(struct arena *arena, const char *host, struct identity *out,
                                       struct error *err);
