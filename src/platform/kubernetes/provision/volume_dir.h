/* The folder that a run on a cluster has on its `storage.volume`. */
#pragma once

#include "platform/kubernetes/run_handle.h"

/* The text of ROOT_SHELF. */
NEVER_NULL char *volume_dir_note(const struct spec *spec);

/* For a new run with such a volume, once its forerunner has the program: notes in the root how to
 * reach the folder, and deletes that pod. The next call brings up the coordinator proper. */
MUST_CHECK int volume_dir_move_in(const struct cluster_handle *cluster, const struct spec *spec,
                                  struct error *err);

/* Deletes the folder that `root`, which may be NULL, tells of. If that cannot be done within two
 * minutes, it warns of what is left. */
void volume_dir_clear(const struct cluster_handle *cluster, const json_t *root);
