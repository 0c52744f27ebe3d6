/* Copies a folder or a file, leaving out the files that the other side already has. Each file
 * appears by a rename, so a copy that is cut short leaves no partial file, and continues when it is
 * repeated.
 *
 *   sender    a listing, as ENTRY messages and a REPLY. A folder's starts with an entry named ""
 *   receiver  DATA, with a byte for each other entry that says whether it is wanted
 *   sender    the wanted entries, as in folder_transfer.h, and a REPLY
 *   receiver  a REPLY
 *
 * These functions do not send the last REPLY of a receiver, or of a side that has failed. Their
 * caller does. */
#pragma once

#include "wire/folder_transfer.h"

/* The progress of a copy. Another thread may read it at any time. */
struct dir_sync_progress {
    _Atomic bool counted;  /* `files`, `skipped` and `bytes` are final */
    _Atomic int64_t files; /* files and links to copy */
    _Atomic int64_t skipped;
    _Atomic int64_t bytes;
    _Atomic int64_t moved_bytes;
};

/* What is to be sent. A zeroed one is empty. */
struct dir_sync_source {
    char *root;
    bool is_folder; /* or else the tree has the one file, under its real name */
    char *name;     /* a file's name as it was asked for, which may be a link's */
    struct tree tree;
};

/* Lists `path`. It follows a link at `path` itself, and no other. Unless `deep` is set, it does not
 * descend into subfolders. Free the source whatever the result. */
MUST_CHECK int dir_sync_scan(const char *path, bool deep, struct dir_sync_source *source,
                             struct error *err);

void dir_sync_source_free(struct dir_sync_source *source);
DEFINE_AUTO_STRUCT(struct dir_sync_source, dir_sync_source_free)

/* These exchange only the listing. The receiver appends to `tree`, and must not rely on its order.
 */
MUST_CHECK int dir_sync_send_listing(struct connection *connection,
                                     const struct dir_sync_source *source, struct error *err);
MUST_CHECK int dir_sync_receive_listing(struct connection *connection, struct tree *tree,
                                        bool *is_folder, struct error *err);

/* Receives a listing as transfer_send_listing() sends it, with no entry for the folder itself. */
MUST_CHECK int dir_sync_receive_entries(struct connection *connection, struct tree *tree,
                                        struct error *err);

/* True if `kept` has the kind, size, time and target that a copy of `entry` gets. */
bool dir_sync_is_copy(const struct tree_entry *kept, const struct tree_entry *entry);

MUST_CHECK int dir_sync_send(struct connection *connection, const struct dir_sync_source *source,
                             struct dir_sync_progress *progress, struct error *err);

/* Receives a copy. A folder's contents go into `path`. A file becomes `path`, or goes into it if
 * that is a folder or ends in a slash. Whatever is sent, nothing else is written except missing
 * parents. */
MUST_CHECK int dir_sync_receive(struct connection *connection, const char *path,
                                struct dir_sync_progress *progress, struct error *err);
