/* The GPUs that a run may use, and which of them a new worker gets. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strlist.h"

struct gpu_pool {
    struct strlist uuids;
    int64_t *avoid_until_ms; /* for each */
};

/* Some GPUs that no other worker on this machine has; see claim.h. */
struct gpu_claims {
    int *fds;
    size_t len;
    struct buf uuids; /* with commas */
};

struct gpu_pool gpu_pool_new(const struct strlist *uuids);

/* False if too few are free. Then free `claims` at once, so that two runs never hold a part each.
 */
bool gpu_pool_claim(const struct gpu_pool *pool, int64_t count, struct gpu_claims *claims);

/* Leaves these out for BACKEND_AVOID_MS, for as long as the others are enough for a worker. */
void gpu_pool_avoid(struct gpu_pool *pool, const char *uuids);
int64_t gpu_pool_count_avoided(const struct gpu_pool *pool);

void gpu_pool_free(struct gpu_pool *pool);

void gpu_claims_free(struct gpu_claims *claims);
DEFINE_AUTO_STRUCT(struct gpu_claims, gpu_claims_free)
