/* Keeps a run's folder within its `storage.size`, which many provisioners do not enforce. Any
 * thread may call these functions. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

struct storage_limit;

/* Borrows the path. It starts with no limit. */
NEVER_NULL struct storage_limit *storage_limit_new(const char *run_dir);

/* A limit of 0 is no limit. */
void storage_limit_set(struct storage_limit *limit, int64_t limit_bytes);

/* Counts bytes that are about to be written, or fails with ERR_NO_SPACE if they do not fit. */
MUST_CHECK int storage_limit_admit(struct storage_limit *limit, int64_t bytes, struct error *err);

void storage_limit_free(struct storage_limit *limit);
