/* Tracks when an attempt saves. The coordinator compares these times with those of its reports, to
 * tell which report a save belongs to. They are on the worker's wall clock. */
#pragma once

#include "base/file_tree.h"

#define SAVE_TIMES_MAX_NAMES 16

/* A save is named by the file that it writes last, without the digits, so that `step-100/model`
 * and `step-200/model` have one name. */
struct save_name {
    uint16_t hash;
    int64_t first_saved_ms; /* when the first such save since the last notice ended, or 0 */
    int64_t unwatched_ms; /* how long before that there had been no scan, which may hide another */
};

/* A zeroed struct has seen no save. */
struct save_times {
    int64_t saved_ms;      /* when the newest save ended, or 0 */
    struct save_name name; /* of the newest save */
    int64_t scanned_ms;
    struct save_name names[SAVE_TIMES_MAX_NAMES];
    size_t name_count;
};

/* Takes in the listing `now`, which was complete at `now_ms`. Its save is the files that are
 * neither in the last commit nor in the listing before it. */
void save_times_update(struct save_times *times, const struct tree *committed,
                       const struct tree *before, const struct tree *now, int64_t now_ms);

/* Call once a notice has told of the saves so far. */
void save_times_on_notice(struct save_times *times);
