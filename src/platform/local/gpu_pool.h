/* The GPUs that a run may use, and which of them a new worker gets. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strlist.h"

struct gpu_pool {
    struct strlist uuids;
    int64_t *avoid_until_ms; /* for each UUID */
};

/* GPUs that are locked against every other worker on this machine; see base/host_lock.h. */
struct gpu_locks {
    int *fds;
    size_t len;
    struct buf uuids; /* separated by commas */
};

struct gpu_pool gpu_pool_new(const struct strlist *uuids);

/* Locks `count` GPUs, or returns false if too few are free. The caller must then free `locks` at
 * once, so that two runs never wait for each other.
 */
bool gpu_pool_lock(const struct gpu_pool *pool, int64_t count, struct gpu_locks *locks);

/* Skips these comma-separated GPUs for BACKEND_AVOID_MS, provided that the rest are enough for a
 * worker. */
void gpu_pool_avoid(struct gpu_pool *pool, const char *uuids);
int64_t gpu_pool_count_avoided(const struct gpu_pool *pool);

void gpu_pool_free(struct gpu_pool *pool);

void gpu_locks_free(struct gpu_locks *locks);
DEFINE_AUTO_STRUCT(struct gpu_locks, gpu_locks_free)
