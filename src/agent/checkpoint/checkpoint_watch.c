#include "agent/checkpoint/checkpoint_watch.h"

#include "base/clock.h"

/* The interval between scans grows while nothing changes. */
#define MIN_SCAN_INTERVAL_MS 250
#define MAX_SCAN_INTERVAL_MS SECOND_MS

#define QUIET_MS 750

/* A task that saves continuously is never quiet, so after a while a short pause is enough. */
#define BUSY_AFTER_MS (3 * SECOND_MS)
#define BUSY_QUIET_MS 40

/* A folder that looks like a save in progress for this long is assumed to always look like that. */
#define MID_SAVE_WAIT_MS (30 * SECOND_MS)

/* A save that stays smaller than the earlier ones for this long is assumed to be complete. */
#define PARTIAL_WAIT_MS (10 * SECOND_MS)

#define MAX_DOUBLINGS 6
#define MAX_COOLDOWN_MS MINUTE_MS

/* Files outside the checkpoint folder may never be read again, so uploads for their sake may
 * take only 1/N of the time. Uploads for logs alone wait longer still. */
#define EXTRAS_COST_SHARE 10
#define LOGS_COOLDOWN_MS (10 * SECOND_MS)

/* Scanning may take at most 1/N of the time. */
#define SCAN_COST_SHARE 50

int checkpoint_watch_start(struct checkpoint_watch *checkpoint, int64_t restored_id,
                           struct error *err)
{
    checkpoint->committed_id = restored_id;
    checkpoint->times.scanned_ms = clock_wall_ms();
    checkpoint->dirty_since_ms = NEVER_MS;
    checkpoint->seen_since_ms = checkpoint->extras_since_ms = clock_steady_ms();
    checkpoint->next_scan_ms = checkpoint->seen_since_ms + MIN_SCAN_INTERVAL_MS;
    if (restored_id && commit_files_list(&checkpoint->source, &checkpoint->committed, err) < 0)
        return -1;
    checkpoint->smallest =
        checkpoint_completeness_measure(&(struct tree){ 0 }, &checkpoint->committed);
    return 0;
}

static bool has_marker(const struct checkpoint_watch *checkpoint)
{
    return *checkpoint->source.complete &&
           checkpoint_completeness_has_checkpoint(&checkpoint->seen);
}

/* The pauses within a save are much shorter than those between saves. */
static void update_upload_state(struct checkpoint_watch *checkpoint)
{
    int64_t quiet_ms = clock_steady_ms() - checkpoint->seen_since_ms;
    checkpoint->longest_pause_ms =
        MAX(checkpoint->longest_pause_ms, MIN(quiet_ms, 2 * MID_SAVE_WAIT_MS));
    if (checkpoint->upload != UPLOAD_UNCONFIRMED)
        return;
    if (!checkpoint_completeness_match(&checkpoint->uploading, &checkpoint->seen))
        checkpoint->upload = UPLOAD_INVALIDATED;
    else if (has_marker(checkpoint) || quiet_ms >= checkpoint->longest_pause_ms / 2)
        checkpoint->upload = UPLOAD_CONFIRMED;
}

int checkpoint_watch_scan(struct checkpoint_watch *checkpoint, bool *dirty, struct error *err)
{
    AUTO(tree_free) struct tree now = { 0 };
    if (commit_files_list(&checkpoint->source, &now, err) < 0)
        return -1;
    if (checkpoint->reads)
        read_watch_note_writes(checkpoint->reads);
    if (!checkpoint_completeness_match(&checkpoint->seen, &now))
        checkpoint->seen_since_ms = clock_steady_ms();
    if (!checkpoint_completeness_match_fully(&checkpoint->seen, &now))
        checkpoint->extras_since_ms = clock_steady_ms();
    save_times_update(&checkpoint->times, &checkpoint->committed, &checkpoint->seen, &now,
                      clock_wall_ms());
    tree_move(&checkpoint->seen, &now);
    update_upload_state(checkpoint);

    /* A folder that was just emptied, or that holds only new subfolders, is in the middle of a
     * save. */
    bool has_save = checkpoint_completeness_has_checkpoint(&checkpoint->committed)
                        ? checkpoint_completeness_has_checkpoint(&checkpoint->seen)
                        : checkpoint_completeness_has_file(&checkpoint->seen);
    *dirty = has_save && !tree_equal(&checkpoint->seen, &checkpoint->committed);
    return 0;
}

bool checkpoint_watch_may_be_partial(const struct checkpoint_watch *checkpoint)
{
    struct save_size size =
        checkpoint_completeness_measure(&checkpoint->committed, &checkpoint->seen);
    struct save_size usual = checkpoint->smallest;
    int64_t quiet_ms = clock_steady_ms() - checkpoint->seen_since_ms;
    return !has_marker(checkpoint) && size.files > 0 &&
           (size.files < usual.files || size.bytes < usual.bytes / 10 * 9) &&
           quiet_ms < MAX(QUIET_MS, checkpoint->longest_pause_ms / 2);
}

static bool is_mid_save(const struct checkpoint_watch *checkpoint)
{
    return checkpoint->was_open ||
           checkpoint_completeness_has_stale_marker(checkpoint->source.complete,
                                                    &checkpoint->committed, &checkpoint->seen);
}

/* A commit for a grown log alone would displace the previous save from the ones that are kept. */
static bool has_new_save(const struct checkpoint_watch *checkpoint)
{
    return !checkpoint_completeness_match_fully(&checkpoint->committed, &checkpoint->seen) ||
           !checkpoint_completeness_has_non_log(&checkpoint->seen);
}

static bool cooldown_is_over(const struct checkpoint_watch *checkpoint, int64_t now_ms)
{
    bool for_extras = !checkpoint_completeness_has_checkpoint(&checkpoint->seen) ||
                      (checkpoint_completeness_match(&checkpoint->committed, &checkpoint->seen) &&
                       checkpoint_completeness_has_non_log(&checkpoint->seen));
    bool for_logs = for_extras &&
                    checkpoint_completeness_match_fully(&checkpoint->committed, &checkpoint->seen);
    return now_ms >=
           (for_extras ? checkpoint->extras_cooldown_until_ms : checkpoint->cooldown_until_ms) +
               (for_logs ? LOGS_COOLDOWN_MS : 0);
}

bool checkpoint_watch_is_due(struct checkpoint_watch *checkpoint)
{
    int64_t began_ms = clock_steady_ms();
    bool dirty = false;
    struct error unreadable; /* The scan at exit reports the error if it persists. */
    dirty = checkpoint_watch_scan(checkpoint, &dirty, &unreadable) == 0 && dirty &&
            has_new_save(checkpoint);
    checkpoint->was_open =
        dirty && checkpoint_completeness_is_writing(&checkpoint->source, &checkpoint->committed,
                                                    &checkpoint->seen);

    int64_t now_ms = clock_steady_ms();
    int64_t quiet_ms = now_ms - checkpoint->seen_since_ms;
    int64_t pause_ms = MAX(MIN_SCAN_INTERVAL_MS,
                           MIN((now_ms - checkpoint->extras_since_ms) / 4, MAX_SCAN_INTERVAL_MS));
    checkpoint->next_scan_ms = now_ms + MAX(pause_ms, (now_ms - began_ms) * SCAN_COST_SHARE);
    bool wanted =
        dirty && checkpoint->upload == UPLOAD_NONE && cooldown_is_over(checkpoint, now_ms);
    checkpoint->dirty_since_ms = wanted ? MIN(checkpoint->dirty_since_ms, now_ms) : NEVER_MS;
    if (!wanted)
        return false;

    int64_t dirty_ms = now_ms - checkpoint->dirty_since_ms;
    bool is_busy = dirty_ms >= BUSY_AFTER_MS;
    if (is_busy ? quiet_ms < BUSY_QUIET_MS : now_ms - checkpoint->extras_since_ms < QUIET_MS) {
        if (is_busy)
            checkpoint->next_scan_ms = now_ms + MAX(BUSY_QUIET_MS, 4 * (now_ms - began_ms));
        return false;
    }
    if (checkpoint_watch_may_be_partial(checkpoint) && dirty_ms < PARTIAL_WAIT_MS)
        return false;
    return dirty_ms >= MID_SAVE_WAIT_MS || !is_mid_save(checkpoint);
}

void checkpoint_watch_begin_upload(struct checkpoint_watch *checkpoint)
{
    tree_clone(&checkpoint->uploading, &checkpoint->seen);
    checkpoint->upload = UPLOAD_UNCONFIRMED;
    update_upload_state(checkpoint);
}

static void record_size(struct checkpoint_watch *checkpoint)
{
    struct save_size size =
        checkpoint_completeness_measure(&checkpoint->committed, &checkpoint->uploading);
    struct save_size *smallest = &checkpoint->smallest;
    if (smallest->files == 0 || checkpoint_completeness_has_checkpoint(&checkpoint->committed) !=
                                    checkpoint_completeness_has_checkpoint(&checkpoint->uploading))
        *smallest = size;
    else if (size.files > 0)
        *smallest = (struct save_size){ MIN(smallest->files, size.files),
                                        MIN(smallest->bytes, size.bytes) };
}

void checkpoint_watch_end_upload(struct checkpoint_watch *checkpoint, int64_t id, int64_t began_ms)
{
    if (id) {
        record_size(checkpoint);
        checkpoint->committed_id = id;
        checkpoint->dirty_since_ms = NEVER_MS;
        checkpoint->failed_uploads = 0;
        tree_move(&checkpoint->committed, &checkpoint->uploading);
    } else if (checkpoint->upload == UPLOAD_INVALIDATED) {
        /* The long pause may have been a slow start that never recurs. */
        checkpoint->longest_pause_ms /= 2;
    } else {
        checkpoint->failed_uploads++;
    }
    checkpoint->upload = UPLOAD_NONE;

    /* Waiting as long as the upload took leaves the task at least half of the disk's time.
     * Repeated failures back off exponentially. */
    int64_t now_ms = clock_steady_ms();
    int64_t cooldown_ms = (now_ms - began_ms) << MIN(checkpoint->failed_uploads, MAX_DOUBLINGS);
    checkpoint->cooldown_until_ms = now_ms + MIN(cooldown_ms, MAX_COOLDOWN_MS);
    checkpoint->extras_cooldown_until_ms =
        now_ms + MIN(cooldown_ms, MAX_COOLDOWN_MS) * EXTRAS_COST_SHARE;
}

void checkpoint_watch_free(struct checkpoint_watch *checkpoint)
{
    tree_free(&checkpoint->committed);
    tree_free(&checkpoint->seen);
    tree_free(&checkpoint->uploading);
}
