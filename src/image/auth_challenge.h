/* A WWW-Authenticate header: how a registry wants its clients to log in. */
#pragma once

#include "base/arena.h"

/* In order of preference. */
enum challenge_scheme {
    CHALLENGE_NONE,
    CHALLENGE_BASIC,
    CHALLENGE_BEARER,
};

/* What the header leaves out is NULL. A bearer challenge always has a realm. */
struct challenge {
    enum challenge_scheme scheme;
    const char *realm; /* the URL that gives out tokens */
    const char *service;
};

/* The best of the challenges in the header, or in several headers joined by commas. */
struct challenge challenge_parse(struct arena *arena, const char *header);
