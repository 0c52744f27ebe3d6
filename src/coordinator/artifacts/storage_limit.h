/* Keeps a run's folder within its `storage.size`, which many provisioners do not enforce. Any
 * thread may call these. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

struct storage;

/* Borrows the path. It starts with no limit. */
NEVER_NULL struct storage *storage_new(const char *run_dir);

/* 0 is none. */
void storage_set_limit(struct storage *storage, int64_t limit_bytes);

/* Counts in bytes that are about to be written, or fails with ERR_NO_SPACE. */
MUST_CHECK int storage_admit(struct storage *storage, int64_t bytes, struct error *err);

void storage_free(struct storage *storage);
