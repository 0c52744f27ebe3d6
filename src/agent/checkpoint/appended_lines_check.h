/* Compares the lines that an attempt appended to a file with the lines that were already there.
 * Two lines are of the same kind if they differ only in their numbers. */
#pragma once

#include "wire/binary_codec.h"

/* Later values are stronger evidence. */
enum log_relation {
    LOG_UNRELATED,
    LOG_REPEATS,   /* a counter restarts at its old value, or lines without a counter all recur */
    LOG_CONTINUES, /* a counter starts at a higher value */
};

enum log_relation appended_lines_relate(struct bytes old, struct bytes added);

/* Returns the length of the leading lines of `old` that a script writes only to a new file, such
 * as a CSV header, or 0. */
size_t appended_lines_header(struct bytes old, struct bytes added);
