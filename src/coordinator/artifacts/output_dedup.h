/* Finds large data that is the same in several tasks' outputs, such as a dataset that each
 * downloads, and keeps only one copy of it. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* Compares the output of `task` in the folder `partial` with a few other tasks' in `outputs`, and
 * hard-links the files that are the same. It blocks. If that saved much, it returns a sentence for
 * the user, which the caller frees. Otherwise it returns NULL. */
char *output_dedup_share(const char *partial, const char *outputs, int64_t task);
