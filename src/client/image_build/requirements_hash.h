/* Hashes the inputs of `pip install`, to tell without running pip whether a cached layer is
 * current. */
#pragma once

#include "base/sha256.h"
#include "spec/spec.h"

/* Adds to `hash` the spec's requirements file, the files that it includes, the names, sizes and
 * times of the local archives that it refers to, and the variables that pip reads, except secrets.
 * Fails with ERR_INVALID if a file cannot be read, or names a project's folder. */
MUST_CHECK int requirements_hash(const struct spec *spec, const char *folder, struct sha256 *hash,
                                 struct error *err);
