/* The names of images, such as python:3.12 or ghcr.io/team/train@sha256:..., taken apart. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

#define IMAGE_DOCKER_HUB "docker.io"

struct image_name {
    const char *host;       /* in lower case, with any port */
    const char *repository; /* "library/python" for a bare `python` */
    const char *version;    /* the digest if there is one, or else the tag */
    bool is_plain;          /* reached by HTTP without TLS */
};

/* Both fail with ERR_INVALID and a remedy. The parts live in the arena. */
MUST_CHECK int image_name_parse(struct arena *arena, const char *text, struct image_name *out,
                                struct error *err);

/* Names a repository in a profile's `registry`, after `title`, which may be any text. It has no
 * version. */
MUST_CHECK int image_name_under(struct arena *arena, const char *registry, const char *title,
                                struct image_name *out, struct error *err);

/* The URL of the repository in its registry's API, ending in a slash. The caller frees it. */
NEVER_NULL char *image_name_url(const struct image_name *name);
