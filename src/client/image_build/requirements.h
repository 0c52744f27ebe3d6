/* Tells whether a requirements file would install the same as before, without asking pip. */
#pragma once

#include "base/sha256.h"
#include "spec/spec.h"

/* Hashes the file's `build.requirements`, the files that it includes, the names, sizes and times of
 * the local archives that it leads to, and the variables that pip reads, but for secrets.
 * ERR_INVALID if one cannot be read, or names a project's folder. */
MUST_CHECK int requirements_hash(const struct spec *spec, const char *folder, struct sha256 *hash,
                                 struct error *err);
