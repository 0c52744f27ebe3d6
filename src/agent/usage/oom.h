/* Tells which of a container's tasks the kernel has killed for lack of memory. The kernel only
 * counts its kills, so each may explain one ending. */
#pragma once

#include "wire/message.h"

/* It is shared with every process that is forked later. */
NEVER_NULL struct oom_book *oom_book_new(void);

void oom_book_free(struct oom_book *book);
DEFINE_AUTO(struct oom_book, oom_book_free)

/* True if a kill explains the ending, given the kernel's count before and after the command. */
bool oom_claim(struct oom_book *book, const struct ending *ending, int64_t kills_before,
               int64_t kills_after);
