/* Scans an attempt's folders periodically, and decides when they hold a save that is worth
 * committing. */
#pragma once

#include "agent/checkpoint/checkpoint_completeness.h"
#include "agent/checkpoint/save_times.h"

/* An upload starts at the first pause in writing, which may turn out to be between two files of
 * one save. */
enum upload_state {
    UPLOAD_NONE,
    UPLOAD_UNCONFIRMED, /* it may be committed only if the folder is still unchanged when it ends */
    UPLOAD_CONFIRMED,   /* a marker or a long pause has shown that it is a complete save */
    UPLOAD_INVALIDATED, /* the folder changed before it was confirmed */
};

struct checkpoint_watch {
    struct commit_source source;
    struct read_watch *reads; /* watches some of the same files; may be NULL */
    struct tree committed;    /* the listing of the last commit */
    struct tree seen;         /* the listing from the last scan */
    struct tree uploading;    /* the listing that is being uploaded */
    enum upload_state upload;
    struct save_times times; /* as of the last scan */
    int64_t committed_id;    /* 0 for none */
    int64_t seen_since_ms;
    int64_t extras_since_ms; /* like `seen_since_ms`, but including changes in the extra parts */
    int64_t dirty_since_ms;  /* NEVER_MS while there is nothing to commit */
    int64_t next_scan_ms;
    int64_t cooldown_until_ms;
    int64_t extras_cooldown_until_ms; /* applies when only the extra parts have changed */
    struct save_size smallest;        /* the smallest save so far; zeros if there was none */
    int64_t longest_pause_ms;
    int64_t failed_uploads; /* consecutive failures */
    bool was_open; /* a changed file was open for writing at the last checkpoint_watch_is_due() */
};

/* Starts to watch `checkpoint->source`, which holds the checkpoint `restored_id`, or nothing if
 * that is 0. */
MUST_CHECK int checkpoint_watch_start(struct checkpoint_watch *checkpoint, int64_t restored_id,
                                      struct error *err);

/* Scans the folders into `seen`. Sets `*dirty` if that differs from the last commit and holds a
 * file. */
MUST_CHECK int checkpoint_watch_scan(struct checkpoint_watch *checkpoint, bool *dirty,
                                     struct error *err);

/* True if less has been written than in any save so far, and so recently that more may follow. */
bool checkpoint_watch_may_be_partial(const struct checkpoint_watch *checkpoint);

/* Call this at `next_scan_ms` while the task runs. It scans, and returns true if an upload
 * should start now. */
bool checkpoint_watch_is_due(struct checkpoint_watch *checkpoint);

/* Takes `seen` as the listing to upload. Each later scan may confirm or invalidate the upload. */
void checkpoint_watch_begin_upload(struct checkpoint_watch *checkpoint);

/* Records the end of the upload that started at `began_ms`. `id` is the new commit, or 0 if it
 * failed. */
void checkpoint_watch_end_upload(struct checkpoint_watch *checkpoint, int64_t id, int64_t began_ms);

void checkpoint_watch_free(struct checkpoint_watch *checkpoint);
