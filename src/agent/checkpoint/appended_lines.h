/* Compares the lines that an attempt added to a file with those that it found there. Two lines are
 * of one kind if they differ only in their numbers. */
#pragma once

#include "wire/codec.h"

/* Later values are stronger evidence. */
enum log_relation {
    LOG_UNRELATED,
    LOG_REPEATS,   /* a counter starts where it did, or lines without one are all there again */
    LOG_CONTINUES, /* a counter starts further on */
};

enum log_relation appended_lines_relate(struct bytes old, struct bytes added);

/* The length of the first lines of `old` that a script writes only to a new file, such as a CSV
 * file's header; or 0. */
size_t appended_lines_header(struct bytes old, struct bytes added);
