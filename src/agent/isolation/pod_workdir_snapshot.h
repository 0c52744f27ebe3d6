/* Snapshots for a run with `workdir`, of which the coordinator has none. Each pod takes its own
 * snapshot of that folder, by the same rules as a local run, and makes private directories from
 * it. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* A zeroed struct holds nothing. */
struct pod_snapshot {
    /* a copy of the assignment, with `folder` and `linked` filled in */
    struct assignment assignment;
    char *folder;
    struct strlist linked;
};

/* Returns true if the attempt needs a pod snapshot. It may redirect `files->assignment` to the
 * copy in `snapshot`, also when it returns false because the task must work in place. */
bool pod_snapshot_adopt(struct pod_snapshot *snapshot, struct attempt_files *files);

bool pod_snapshot_is_missing(const struct attempt_files *files);

/* Takes the snapshot, once for all runners that share the work folder. It blocks. */
MUST_CHECK int pod_snapshot_take(const struct attempt_files *files, struct error *err);

/* Fills in the assignment's list of the files that the snapshot only links to. */
MUST_CHECK int pod_snapshot_read_linked(struct pod_snapshot *snapshot,
                                        const struct attempt_files *files, struct error *err);

void pod_snapshot_free(struct pod_snapshot *snapshot);
