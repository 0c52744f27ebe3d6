/* Copies a folder or a file, leaving out the files that the other side has already. Each lands by a
 * rename, so a copy that is cut short leaves no torn file, and goes on when it is repeated.
 *
 *   sender    a listing, as ENTRYs and a verdict. A folder's starts with an entry named ""
 *   receiver  DATA, with a byte for each other entry: is it wanted?
 *   sender    those entries, as in transfer.h, and a verdict
 *   receiver  a verdict
 *
 * A side that fails leaves its last verdict to its caller. */
#pragma once

#include "wire/transfer.h"

/* Another thread may read it at any time. */
struct dir_sync_tally {
    _Atomic bool counted;  /* the next three are final */
    _Atomic int64_t files; /* and links, that are to be copied */
    _Atomic int64_t skipped;
    _Atomic int64_t bytes;
    _Atomic int64_t moved_bytes;
};

/* A zeroed one is empty. */
struct dir_sync_source {
    char *root;
    bool is_folder; /* or else the tree has the one file, under its real name */
    char *name;     /* as the file was asked for, which may be by a link */
    struct tree tree;
};

/* Follows a link at `path` itself, and no other. Unless `deep`, subfolders are left closed. Free
 * the source whatever the result. */
MUST_CHECK int dir_sync_scan(const char *path, bool deep, struct dir_sync_source *source,
                             struct error *err);

void dir_sync_source_free(struct dir_sync_source *source);
DEFINE_AUTO_STRUCT(struct dir_sync_source, dir_sync_source_free)

/* The first step alone. The receiver appends to `tree`, which is not in any order it can trust. */
MUST_CHECK int dir_sync_send_listing(struct connection *connection,
                                     const struct dir_sync_source *source, struct error *err);
MUST_CHECK int dir_sync_receive_listing(struct connection *connection, struct tree *tree,
                                        bool *is_folder, struct error *err);

/* The same for a folder's listing as transfer.h sends it, with no entry for the folder itself. */
MUST_CHECK int dir_sync_receive_entries(struct connection *connection, struct tree *tree,
                                        struct error *err);

/* True if `kept` has the kind, size, time and target that a copy of `entry` gets. */
bool dir_sync_is_copy(const struct tree_entry *kept, const struct tree_entry *entry);

MUST_CHECK int dir_sync_send(struct connection *connection, const struct dir_sync_source *source,
                             struct dir_sync_tally *tally, struct error *err);

/* A folder's contents go into `path`. A file becomes `path`, or goes into it if that is a folder or
 * ends in a slash. Nothing else is written, whatever is sent, but for missing parents. */
MUST_CHECK int dir_sync_receive(struct connection *connection, const char *path,
                                struct dir_sync_tally *tally, struct error *err);
