/* Private folders for a run with `workdir`, of which the coordinator has no snapshot. Each pod
 * takes its own of that folder, by the rules of a local run. */
#pragma once

#include "agent/runner/artifact_client.h"

/* A zeroed one holds nothing. */
struct pod_snapshot {
    struct assignment assignment; /* the one given, with the full `folder` and with `linked` */
    char *folder;
    struct strlist linked;
};

/* Returns true if the attempt needs such a snapshot. `files->assignment` may then, or if it must
 * work in place after all, point into `workdir`. */
bool pod_snapshot_adopt(struct pod_snapshot *workdir, struct artifact_client *files);

bool pod_snapshot_lacks_snapshot(const struct artifact_client *files);

/* Once for all who use this work folder. It blocks. */
MUST_CHECK int pod_snapshot_take_snapshot(const struct artifact_client *files, struct error *err);

/* Gives the assignment the files that the snapshot only links to. */
MUST_CHECK int pod_snapshot_read_linked(struct pod_snapshot *workdir,
                                        const struct artifact_client *files, struct error *err);

void pod_snapshot_free(struct pod_snapshot *workdir);
