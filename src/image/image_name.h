/* Parses image references, such as python:3.12 or ghcr.io/team/train@sha256:... */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

#define IMAGE_DOCKER_HUB "docker.io"

struct image_name {
    const char *host;       /* in lower case, with any port */
    const char *repository; /* "library/python" for a bare `python` */
    const char *version;    /* the digest if there is one, or else the tag */
    bool plain_http;        /* reached by HTTP without TLS */
};

/* The parts live in the arena. Fails with ERR_INVALID and a remedy. */
MUST_CHECK int image_name_parse(struct arena *arena, const char *text, struct image_name *out,
                                struct error *err);

/* Names a repository under a profile's `registry`, from `title`, which may be any text. The result
 * has no version. Ownership and errors are as for image_name_parse(). */
MUST_CHECK int image_name_in_registry(struct arena *arena, const char *registry, const char *title,
                                      struct image_name *out, struct error *err);

/* Returns the repository's URL in the registry API, with a trailing slash. The caller frees it. */
NEVER_NULL char *image_name_url(const struct image_name *name);
