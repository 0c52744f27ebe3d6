/* The `build` key. */
#pragma once

#include "spec/spec.h"

/* Checks `build` against the other keys. A `built_image` that is not NULL or empty replaces the
 * spec's `image`. */
MUST_CHECK int build_resolve(struct spec *spec, const char *built_image, struct error *err);

/* If `env` replaces the image's PATH or PYTHONPATH, appends the folders of the installed
 * requirements to it. */
void build_extend_env(const struct spec *spec, struct strlist *env);
