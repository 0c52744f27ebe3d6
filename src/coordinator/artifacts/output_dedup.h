/* Finds large data that one task after another writes alike, such as a dataset that each downloads,
 * and keeps only one copy of it. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* Compares the output in the folder `draft`, which `task` is delivering, with a few of the other
 * tasks' in `outputs`. Files that are the same come to share their room. Returns a sentence for the
 * user if that was much, or else NULL. It blocks. */
char *output_dedup_share(const char *draft, const char *outputs, int64_t task);
