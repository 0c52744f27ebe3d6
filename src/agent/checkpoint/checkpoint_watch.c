#include "agent/checkpoint/checkpoint_watch.h"

#include "base/clock.h"

/* A folder in which nothing happens is looked at less and less often. */
#define LOOK_EVERY_MS 250
#define LOOK_AT_LEAST_EVERY_MS SECOND_MS

#define QUIET_MS 750

/* A task that saves without pause is never quiet, so in time a short lull must do. */
#define RESTLESS_AFTER_MS (3 * SECOND_MS)
#define RESTLESS_QUIET_MS 40

/* What looks like a save under way for this long is taken to be how the folder always is. */
#define MID_SAVE_WAIT_MS (30 * SECOND_MS)

/* And so is a save that stays smaller than the earlier ones for this long. */
#define PARTIAL_WAIT_MS (10 * SECOND_MS)

#define MOST_DOUBLINGS 6
#define LONGEST_REST_MS MINUTE_MS

/* Files outside the checkpoint folder may never be read again, so copies for their sake take one
 * part in this many of the time, and those for logs alone are rare. */
#define SIDES_COST_SHARE 10
#define LOGS_REST_MS (10 * SECOND_MS)

/* Looking at a folder of many files may take one part in this many of the time. */
#define LOOK_COST_SHARE 50

int checkpoint_start(struct checkpoint *checkpoint, int64_t restored_id, struct error *err)
{
    checkpoint->committed_id = restored_id;
    checkpoint->dirty_since_ms = NEVER_MS;
    checkpoint->seen_since_ms = checkpoint->sides_since_ms = clock_steady_ms();
    checkpoint->next_look_ms = checkpoint->seen_since_ms + LOOK_EVERY_MS;
    if (restored_id && checkpoint_detect_list(&checkpoint->source, &checkpoint->committed, err) < 0)
        return -1;
    checkpoint->smallest = checkpoint_detect_measure(&(struct tree){ 0 }, &checkpoint->committed);
    return 0;
}

static bool has_marker(const struct checkpoint *checkpoint)
{
    return *checkpoint->source.complete && checkpoint_detect_hold_a_checkpoint(&checkpoint->seen);
}

/* The pauses within a save are much shorter than those between saves. */
static void judge_copy(struct checkpoint *checkpoint)
{
    int64_t quiet_ms = clock_steady_ms() - checkpoint->seen_since_ms;
    checkpoint->longest_pause_ms =
        MAX(checkpoint->longest_pause_ms, MIN(quiet_ms, 2 * MID_SAVE_WAIT_MS));
    if (checkpoint->copy != COPY_DOUBTFUL)
        return;
    if (!checkpoint_detect_match(&checkpoint->copied, &checkpoint->seen))
        checkpoint->copy = COPY_SPOILED;
    else if (has_marker(checkpoint) || quiet_ms >= checkpoint->longest_pause_ms / 2)
        checkpoint->copy = COPY_WHOLE;
}

int checkpoint_look(struct checkpoint *checkpoint, bool *dirty, struct error *err)
{
    AUTO(tree_free) struct tree now = { 0 };
    if (checkpoint_detect_list(&checkpoint->source, &now, err) < 0)
        return -1;
    if (!checkpoint_detect_match(&checkpoint->seen, &now))
        checkpoint->seen_since_ms = clock_steady_ms();
    if (!checkpoint_detect_match_fully(&checkpoint->seen, &now))
        checkpoint->sides_since_ms = clock_steady_ms();
    tree_move(&checkpoint->seen, &now);
    judge_copy(checkpoint);

    /* A folder that was just emptied, or that holds only new subfolders, is on its way to a save.
     */
    bool holds_a_save = checkpoint_detect_hold_a_checkpoint(&checkpoint->committed)
                            ? checkpoint_detect_hold_a_checkpoint(&checkpoint->seen)
                            : checkpoint_detect_hold_a_file(&checkpoint->seen);
    *dirty = holds_a_save && !tree_equal(&checkpoint->seen, &checkpoint->committed);
    return 0;
}

bool checkpoint_may_be_partial(const struct checkpoint *checkpoint)
{
    struct save_size size = checkpoint_detect_measure(&checkpoint->committed, &checkpoint->seen);
    struct save_size usual = checkpoint->smallest;
    int64_t quiet_ms = clock_steady_ms() - checkpoint->seen_since_ms;
    return !has_marker(checkpoint) && size.files > 0 &&
           (size.files < usual.files || size.bytes < usual.bytes / 10 * 9) &&
           quiet_ms < MAX(QUIET_MS, checkpoint->longest_pause_ms / 2);
}

static bool is_mid_save(const struct checkpoint *checkpoint)
{
    return checkpoint->was_open ||
           checkpoint_detect_have_stale_marker(checkpoint->source.complete, &checkpoint->committed,
                                               &checkpoint->seen);
}

/* A commit for a log alone would push out the save before the latest. */
static bool holds_a_new_save(const struct checkpoint *checkpoint)
{
    return !checkpoint_detect_match_fully(&checkpoint->committed, &checkpoint->seen) ||
           !checkpoint_detect_hold_more_than_logs(&checkpoint->seen);
}

static bool has_rested(const struct checkpoint *checkpoint, int64_t now_ms)
{
    bool for_sides = !checkpoint_detect_hold_a_checkpoint(&checkpoint->seen) ||
                     (checkpoint_detect_match(&checkpoint->committed, &checkpoint->seen) &&
                      checkpoint_detect_hold_more_than_logs(&checkpoint->seen));
    bool for_logs =
        for_sides && checkpoint_detect_match_fully(&checkpoint->committed, &checkpoint->seen);
    return now_ms >= (for_sides ? checkpoint->sides_rest_until_ms : checkpoint->rest_until_ms) +
                         (for_logs ? LOGS_REST_MS : 0);
}

bool checkpoint_is_due(struct checkpoint *checkpoint)
{
    int64_t began_ms = clock_steady_ms();
    bool dirty = false;
    struct error unreadable; /* The look at exit reports it, if it lasts. */
    dirty = checkpoint_look(checkpoint, &dirty, &unreadable) == 0 && dirty &&
            holds_a_new_save(checkpoint);
    checkpoint->was_open =
        dirty &&
        checkpoint_detect_are_open(&checkpoint->source, &checkpoint->committed, &checkpoint->seen);

    int64_t now_ms = clock_steady_ms();
    int64_t quiet_ms = now_ms - checkpoint->seen_since_ms;
    int64_t pause_ms =
        MAX(LOOK_EVERY_MS, MIN((now_ms - checkpoint->sides_since_ms) / 4, LOOK_AT_LEAST_EVERY_MS));
    checkpoint->next_look_ms = now_ms + MAX(pause_ms, (now_ms - began_ms) * LOOK_COST_SHARE);
    bool wanted = dirty && checkpoint->copy == COPY_NONE && has_rested(checkpoint, now_ms);
    checkpoint->dirty_since_ms = wanted ? MIN(checkpoint->dirty_since_ms, now_ms) : NEVER_MS;
    if (!wanted)
        return false;

    int64_t dirty_ms = now_ms - checkpoint->dirty_since_ms;
    bool restless = dirty_ms >= RESTLESS_AFTER_MS;
    if (restless ? quiet_ms < RESTLESS_QUIET_MS : now_ms - checkpoint->sides_since_ms < QUIET_MS) {
        if (restless)
            checkpoint->next_look_ms = now_ms + MAX(RESTLESS_QUIET_MS, 4 * (now_ms - began_ms));
        return false;
    }
    if (checkpoint_may_be_partial(checkpoint) && dirty_ms < PARTIAL_WAIT_MS)
        return false;
    return dirty_ms >= MID_SAVE_WAIT_MS || !is_mid_save(checkpoint);
}

void checkpoint_begin_copy(struct checkpoint *checkpoint)
{
    tree_clone(&checkpoint->copied, &checkpoint->seen);
    checkpoint->copy = COPY_DOUBTFUL;
    judge_copy(checkpoint);
}

static void note_size(struct checkpoint *checkpoint)
{
    struct save_size size = checkpoint_detect_measure(&checkpoint->committed, &checkpoint->copied);
    struct save_size *smallest = &checkpoint->smallest;
    if (smallest->files == 0 || checkpoint_detect_hold_a_checkpoint(&checkpoint->committed) !=
                                    checkpoint_detect_hold_a_checkpoint(&checkpoint->copied))
        *smallest = size;
    else if (size.files > 0)
        *smallest = (struct save_size){ MIN(smallest->files, size.files),
                                        MIN(smallest->bytes, size.bytes) };
}

void checkpoint_copied(struct checkpoint *checkpoint, int64_t id, int64_t began_ms)
{
    if (id) {
        note_size(checkpoint);
        checkpoint->committed_id = id;
        checkpoint->dirty_since_ms = NEVER_MS;
        checkpoint->failed_copies = 0;
        tree_move(&checkpoint->committed, &checkpoint->copied);
    } else if (checkpoint->copy == COPY_SPOILED) {
        checkpoint->longest_pause_ms /= 2; /* It may have been a slow start, never to recur. */
    } else {
        checkpoint->failed_copies++;
    }
    checkpoint->copy = COPY_NONE;

    /* Resting as long as the copy took leaves the task at least half of the disk's time, and copies
     * that keep failing take ever less of it. */
    int64_t now_ms = clock_steady_ms();
    int64_t rest_ms = (now_ms - began_ms) << MIN(checkpoint->failed_copies, MOST_DOUBLINGS);
    checkpoint->rest_until_ms = now_ms + MIN(rest_ms, LONGEST_REST_MS);
    checkpoint->sides_rest_until_ms = now_ms + MIN(rest_ms, LONGEST_REST_MS) * SIDES_COST_SHARE;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    tree_free(&checkpoint->committed);
    tree_free(&checkpoint->seen);
    tree_free(&checkpoint->copied);
}
