/* Tells whether a path that a run's file names will exist where the snapshot is unpacked. */
#pragma once

#include "base/file_tree.h"

/* True if the snapshot contains this relative path, or a link that the path leads through. */
bool snapshot_paths_contains(const struct tree *snapshot, const char *path);

/* True if a path or glob is absolute, or leads through a link with an absolute target. On a worker
 * that may lead somewhere else than here, such as to a volume. */
bool snapshot_paths_leads_outside(const struct tree *snapshot, const char *path);
