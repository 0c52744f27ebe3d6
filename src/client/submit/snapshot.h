/* The copy of the working folder that goes to a cluster, and from which `isolate` gives each
 * attempt its own. */
#pragma once

#include "base/file_tree.h"
#include "spec/spec.h"

#define SNAPSHOT_MAX_BYTES (256 * MIB)

/* Lists what to copy, which is never credentials. On a cluster it leaves out what .gitignore or
 * .droverignore names, .git, and a volume's `local` folder. Locally the last two are links to the
 * originals, and so is what wire/copy_plan.h finds too large. `linked` is replaced by that plan's
 * `files`, and the credentials for a worker to link to. ERR_INVALID, naming the largest files, past
 * the limit, and for sending a whole home folder. Warnings go to the spec's. */
MUST_CHECK int snapshot_list(const char *folder, struct spec *spec, struct tree *tree,
                             struct strlist *linked, struct error *err);

int64_t snapshot_bytes(const struct tree *tree);
