/* Filters escape sequences and control characters out of a task's output, so that it is safe to
 * print on a terminal. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Moves the bytes of `input` to `out`, and leaves in `input` only a character or a sequence that is
 * incomplete. Text, line ends and tabs pass. With `keep_styles`, so do colours and the few cursor
 * moves that progress bars use. Other sequences are dropped, and other bytes become "?". */
void ansi_filter_pass(struct buf *input, bool keep_styles, struct buf *out);
