/* Redraws a block of lines in place, at the bottom of a terminal. */
#pragma once

#include <stdio.h>

#include "base/buf.h"

/* A zeroed one has drawn nothing. */
struct redraw {
    size_t lines; /* of the block that is on the screen */
};

/* Erases the last block, prints the whole lines in `above`, which stay, and draws as many lines of
 * `block` below them as the terminal holds. Either may be empty. */
void redraw_block(struct redraw *redraw, FILE *stream, const struct buf *above,
                  const struct buf *block);
