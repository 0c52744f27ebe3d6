/* Parses the WWW-Authenticate header, in which a registry says how to authenticate. */
#pragma once

#include "base/arena.h"

/* From least to most preferred. */
enum auth_scheme {
    AUTH_SCHEME_NONE,
    AUTH_SCHEME_BASIC,
    AUTH_SCHEME_BEARER,
};

/* What the header leaves out is NULL. A bearer challenge always has a realm. */
struct auth_challenge {
    enum auth_scheme scheme;
    const char *realm; /* the URL that gives out tokens */
    const char *service;
};

/* Returns the most preferred challenge in the header, which may be several headers joined by
 * commas. The strings live in the arena. */
struct auth_challenge auth_challenge_parse(struct arena *arena, const char *header);
