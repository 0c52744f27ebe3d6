#pragma once

#include "base/buf.h"

/* Adds drover(1), as the tables of commands give it. */
void man_page_add(struct buf *out);
