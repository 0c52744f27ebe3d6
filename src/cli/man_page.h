/* Writes the man page from the commands' tables. */
#pragma once

#include "base/buf.h"

/* Appends drover(1) as troff source. */
void man_page_add(struct buf *out);
