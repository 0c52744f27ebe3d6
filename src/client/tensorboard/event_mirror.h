/* A folder with the event files of all a run's tasks, which is kept up to date while the run goes
 * on. Each task has a folder in it, named as in trial_name.h.
 *
 * A running task's files are read where it writes them, if that is on this machine. Otherwise they
 * come from its last commit. */
#pragma once

#include "client/client_queries.h"
#include "spec/spec.h"

struct event_mirror {
    struct client *client;
    const struct spec *spec;
    const char *dir;     /* the folder that TensorBoard shows */
    const char *scratch; /* a path for downloads, on the same file system */

    /* These start zeroed. */
    json_t *fetched; /* a set of the stored folders that have been copied */
    bool has_files;
    bool is_at_rest;        /* the run was not going at the last update, which was complete */
    double elapsed_seconds; /* the run's, at that time */
};

/* Copies what is new. After a failure, the next update goes on from where this one ended. */
MUST_CHECK int event_mirror_update(struct event_mirror *mirror, struct error *err);

/* False if the run has been at rest since the last update, or cannot be reached. It starts no
 * coordinator. */
bool event_mirror_may_be_stale(struct event_mirror *mirror);

void event_mirror_free(struct event_mirror *mirror);
DEFINE_AUTO_STRUCT(struct event_mirror, event_mirror_free)
