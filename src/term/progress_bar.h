/* Shows on stderr how far a transfer is: as a bar on a terminal, and elsewhere as a line every few
 * seconds. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Start with only `label` set. */
struct progress_bar {
    const char *label; /* such as "uploading"; NULL for a copy of files, which are then counted */
    int64_t began_ms;
    int64_t drawn_ms;
};

/* Redraws the bar. The caller's rate of calls is the rate at which a terminal is redrawn. */
void progress_bar_show(struct progress_bar *bar, int64_t done_bytes, int64_t total_bytes,
                       int64_t files);

/* For callers that report progress at any rate: redraws only now and then, and shows nothing for
 * work that is over quickly. */
void progress_bar_advance(struct progress_bar *bar, int64_t done_bytes, int64_t total_bytes);

/* Clears the bar's line, if one was drawn. */
void progress_bar_erase(const struct progress_bar *bar);

/* Adds just a bar of `width` columns, followed by two spaces. */
void progress_bar_add(struct buf *out, int64_t done, int64_t total, size_t width);
