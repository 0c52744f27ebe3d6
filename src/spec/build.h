/* The `build` key. */
#pragma once

#include "spec/spec.h"

/* Checks it against the other keys. Once there is a `built_image`, that becomes the spec's. */
MUST_CHECK int build_settle(struct spec *spec, const char *built_image, struct error *err);

/* Keeps the requirements in reach of a task whose `env` replaces the image's search paths. */
void build_extend_env(const struct spec *spec, struct strlist *env);
