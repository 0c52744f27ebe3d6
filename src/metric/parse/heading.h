/* Tracks headings: short lines such as "Validation:" that describe the values printed below. */
#pragma once

#include "base/buf.h"
#include "metric/parse/line_value_list.h"

/* A zeroed struct has no heading. */
struct heading {
    struct buf text;
    struct buf first_name;    /* the block's first metric; the block ends when it recurs */
    struct buf training_name; /* the first metric of the last block about training */
    int separators;           /* blank lines and borders since the last line with words */
};

/* Call this with every line. Returns the line's heading, or an empty span, which is valid until the
 * next call. */
struct span heading_update(struct heading *heading, struct span line,
                           const struct line_values *values);

void heading_free(struct heading *heading);
