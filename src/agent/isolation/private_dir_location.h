/* Chooses where private directories go, so that a path with `..` leads to the same place as from
 * the submitted folder.
 *
 * They normally go next to the submitted folder. If its parent is not writable, they go in a
 * mirror of the parent: a directory with links to all of the parent's entries, created in the
 * nearest writable ancestor. In a pod the mirror is in the work folder, and so are the copies of
 * a folder that was uploaded. */
#pragma once

#include "agent/config.h"
#include "wire/message.h"

/* Sets `*prefix` to the start of each private directory's path, which the caller frees. Sets
 * `*on_volume` if they are on one of a pod's volumes. */
MUST_CHECK int private_dir_location_choose(const struct agent_config *config,
                                           const struct assignment *assignment, char **prefix,
                                           bool *on_volume, struct error *err);
