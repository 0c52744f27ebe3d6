/* The block of lines that shows a run's progress on a terminal, and is drawn over and over. */
#pragma once

#include <stdio.h>

#include "base/json.h"

/* A zeroed view has drawn nothing. */
struct live {
    size_t lines;
    json_t *pruned; /* the event of the latest trial to be pruned, or NULL; the caller's */
};

/* Replaces the block on stderr, after printing `above`, which stays. A NULL status only erases. */
void live_draw(struct live *live, const struct buf *above, const json_t *status);

/* The same for any block of lines, of which it draws as many as the terminal holds. */
void live_replace(struct live *live, FILE *stream, const struct buf *above,
                  const struct buf *block);

/* Adds a bar of progress, and two spaces. */
void live_add_bar(struct buf *out, int64_t count, int64_t total, size_t width);
