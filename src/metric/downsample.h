/* Keeps a journal within its limits, whatever a task prints. */
#pragma once

#include "metric/journal.h"

#define DOWNSAMPLE_MAX_ROWS 20000 /* of one kind */
#define DOWNSAMPLE_MAX_BYTES (4 * MIB)
#define DOWNSAMPLE_MAX_KINDS 1024
#define DOWNSAMPLE_MAX_FIELDS 8192

/* Call after adding a row of this kind. True if the journal was rewritten.
 *
 * A kind with too many rows is thinned evenly over its whole length. Its first and last rows stay,
 * and in each stretch the end of each epoch, the least and greatest of each field, and a value that
 * is not finite. Of too many kinds, the rarest go first, and those that hold `metric` last. */
bool downsample_apply(struct journal *journal, size_t kind, const char *metric);
