/* Has docker, podman or buildah make a base from the file's `build.dockerfile`. */
#pragma once

#include "cli/bake/bakery.h"

/* Gives the first of them that is on the PATH, or ERR_INVALID. */
MUST_CHECK int dockerfile_find_builder(const struct spec *spec, const char **out,
                                       struct error *err);

/* Leaves the base in the target repository. The caller frees its tag. */
MUST_CHECK int dockerfile_build(struct bakery *bakery, char **tag, struct error *err);
