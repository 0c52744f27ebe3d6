/* A short line such as "Validation:", which says what the block of values below it is about. */
#pragma once

#include "base/buf.h"
#include "metric/parse/line_values.h"

/* A zeroed one has none. */
struct heading {
    struct buf text;
    struct buf first_name;    /* of the block; it ends where this comes again */
    struct buf training_name; /* the first of the last block that was about training */
    int rules;                /* the blank lines and borders since the last line with words */
};

/* Call with each line. Returns the heading that it stands under, valid until the next call. */
struct span heading_note(struct heading *heading, struct span line,
                         const struct line_values *values_found);

void heading_free(struct heading *heading);
