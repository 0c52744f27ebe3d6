/* Makes a task's output safe for a terminal. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Moves the bytes of `held` to `out`, but for a character or sequence that is not whole yet. Text,
 * line ends and tabs pass. With `drawing`, so do colours, and the few cursor moves that progress
 * bars use. Other sequences are dropped, and other bytes show as "?". */
void ansi_filter_pass(struct buf *held, bool drawing, struct buf *out);
