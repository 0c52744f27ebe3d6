/* Where a run's checkpoints, outputs, code snapshots and item lists are kept. Nothing else in the
 * coordinator knows their paths or touches their files.
 *
 * They are folders in the run's own folder, except that `storage.volume` puts checkpoints and
 * outputs on a shared volume. Nothing there is locked or appended to, so it may be NFS. */
#pragma once

#include <stdio.h>

#include "coordinator/event_loop.h"
#include "coordinator/loaded_run.h"
#include "wire/connection.h"

struct artifact_store;

/* Borrows its arguments. It touches no file yet. */
NEVER_NULL struct artifact_store *artifact_store_new(struct event_loop *loop,
                                                     const struct loaded_run *run);
void artifact_store_free(struct artifact_store *store);

/* Readies the store for attempts' uploads, of which none may be under way. ERR_INVALID or
 * ERR_NO_SPACE, with a remedy, if a shared volume cannot be used. */
MUST_CHECK int artifact_store_prepare(struct artifact_store *store, struct error *err);

/* Limits what the run's own folder may hold; 0 is no limit. */
void artifact_store_set_limit(struct artifact_store *store, int64_t limit_bytes);

/* Returns the name of the shared volume that keeps this kind, or NULL for the run's own folder. */
const char *artifact_store_volume_name(const struct artifact_store *store, enum folder_kind kind);

/* Removes an artifact in the background, if it exists. */
void artifact_store_discard(struct artifact_store *store, struct folder_id id);

/* Removes an artifact, and waits for that. */
MUST_CHECK int artifact_store_remove(struct artifact_store *store, struct folder_id id,
                                     struct error *err);

/* Lists the run's checkpoints or its outputs, in an array that the caller frees. */
MUST_CHECK int artifact_store_list(const struct artifact_store *store, enum folder_kind kind,
                                   struct folder_id **ids, size_t *count, struct error *err);

/* Opens the list of items that this attempt of PREPARE_TASK made. The caller closes the file and
 * frees
 * `*label`, which names it in messages. */
MUST_CHECK int artifact_store_open_items(const struct artifact_store *store, int64_t attempt,
                                         FILE **file, char **label, struct error *err);

/* Copies a folder of this machine in as a revision's snapshot, and waits until it is on the disk.
 */
MUST_CHECK int artifact_store_import_snapshot(struct artifact_store *store, const char *source,
                                              int64_t revision, struct error *err);

/* Returns the path of the run's artifacts within its shared volume, for the caller to free, or NULL
 * if it has no such volume. */
char *artifact_store_path_on_volume(const struct loaded_run *run);

/* ERR_INVALID if an update would move the run's checkpoints and outputs. */
MUST_CHECK int artifact_store_check_update(const struct spec *from, const struct spec *to,
                                           struct error *err);

/* A handle through which one thread reads and writes artifacts while the loop goes on. */
struct artifact_session;

/* Call this on the loop. `will_upload` allows one artifact_session_receive(). */
NEVER_NULL struct artifact_session *artifact_session_new(struct artifact_store *store,
                                                         bool will_upload);
void artifact_session_free(struct artifact_session *session);

struct artifact_download {
    struct folder_id id;
    bool is_for_user;     /* leave out what only a resumed task needs */
    bool names_only;      /* send the entries without their data */
    const char *names;    /* a pattern for the entries to send, with their folders; NULL for all */
    int64_t skip_entries; /* leave out the files among the first so many entries */
};

/* Sends an artifact's entries as wire/folder_transfer.h describes, but not the final reply. It
 * blocks. */
MUST_CHECK int artifact_session_send(struct artifact_session *session,
                                     struct connection *connection,
                                     struct artifact_download download, struct error *err);

struct artifact_upload {
    struct folder_id id;
    int64_t base_checkpoint; /* of the same task, whose files the sender may reuse; or 0 */
    bool drops_set_aside;    /* do not keep the output's OUTPUT_SET_ASIDE */
    bool deduplicates;       /* share files with other tasks' outputs where they are the same */
};

/* Receives an artifact, which appears only once it is whole and on the disk. It blocks. It may set
 * `*advice`, which the caller frees, to a sentence for the user about duplicated data. */
MUST_CHECK int artifact_session_receive(struct artifact_session *session,
                                        struct connection *connection,
                                        struct artifact_upload upload, char **advice,
                                        struct error *err);
