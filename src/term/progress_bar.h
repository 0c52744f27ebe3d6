/* Shows on stderr how a copy is getting on: a bar on a terminal, and else a line now and then. */
#pragma once

#include "wire/dir_sync.h"

/* A zeroed one has shown nothing. */
struct progress_bar {
    struct dir_sync_tally tally;
    const char *label; /* for one thing, such as "uploading"; NULL for a copy of files */
    int64_t began_ms;
    int64_t shown_ms;
};

/* Call it often. */
void progress_bar_show(struct progress_bar *progress_bar);

/* For work that tells of its own progress, however often. What is soon over shows nothing. */
void progress_bar_advance(struct progress_bar *progress_bar, int64_t done_bytes,
                          int64_t total_bytes);

/* Takes the bar away. */
void progress_bar_erase(const struct progress_bar *progress_bar);
