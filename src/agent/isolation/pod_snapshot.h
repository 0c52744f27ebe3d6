/* Private folders for a run with `workdir`, of which the coordinator has no snapshot. Each pod
 * takes its own of that folder, by the rules of a local run. */
#pragma once

#include "agent/runner/artifact_client.h"

/* A zeroed one holds nothing. */
struct workdir {
    struct assignment assignment; /* the one given, with the full `folder` and with `linked` */
    char *folder;
    struct strlist linked;
};

/* Returns true if the attempt needs such a snapshot. `files->assignment` may then, or if it must
 * work in place after all, point into `workdir`. */
bool workdir_adopt(struct workdir *workdir, struct files *files);

bool workdir_lacks_snapshot(const struct files *files);

/* Once for all who use this work folder. It blocks. */
MUST_CHECK int workdir_take_snapshot(const struct files *files, struct error *err);

/* Gives the assignment the files that the snapshot only links to. */
MUST_CHECK int workdir_read_linked(struct workdir *workdir, const struct files *files,
                                   struct error *err);

void workdir_free(struct workdir *workdir);
