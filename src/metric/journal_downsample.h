/* Keeps a journal within its size limits, however much a task prints. */
#pragma once

#include "metric/journal.h"

#define DOWNSAMPLE_MAX_ROWS 20000 /* of one kind */
#define DOWNSAMPLE_MAX_BYTES (4 * MIB)
#define DOWNSAMPLE_MAX_KINDS 1024
#define DOWNSAMPLE_MAX_FIELDS 8192

/* Call this after adding a row of `kind`. Returns true if it rewrote the journal, which invalidates
 * every pointer and kind index into it.
 *
 * A kind with too many rows is thinned evenly over its whole length. It keeps its first and last
 * rows and, in each window, the end of each epoch, and each field's lowest value, its highest, and
 * one that is not finite. If there are too many kinds, the rarest are dropped first, and
 * those that have one of `metrics` last. */
bool downsample_journal(struct journal *journal, size_t kind, const struct strlist *metrics);
