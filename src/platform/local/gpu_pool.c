#include "platform/local/gpu_pool.h"

#include <string.h>
#include <unistd.h>

#include "base/host_lock.h"
#include "platform/backend.h"

struct gpu_pool gpu_pool_new(const struct strlist *uuids)
{
    struct gpu_pool pool = { .avoid_until_ms = xcalloc(uuids->len, sizeof(int64_t)) };
    strlist_add_all(&pool.uuids, uuids);
    return pool;
}

bool gpu_pool_lock(const struct gpu_pool *pool, int64_t count, struct gpu_locks *locks)
{
    bool can_avoid = (int64_t)pool->uuids.len - gpu_pool_count_avoided(pool) >= count;
    for (size_t i = 0; i < pool->uuids.len && (int64_t)locks->len < count; i++) {
        bool avoided = can_avoid && pool->avoid_until_ms[i] > clock_steady_ms();
        int fd = avoided ? -1 : host_lock_acquire(pool->uuids.items[i]);
        if (fd < 0)
            continue;
        buf_addf(&locks->uuids, "%s%s", locks->len ? "," : "", pool->uuids.items[i]);
        PUSH(locks->fds, locks->len, fd);
    }
    return (int64_t)locks->len >= count;
}

void gpu_pool_avoid(struct gpu_pool *pool, const char *uuids)
{
    for (size_t i = 0; i < pool->uuids.len; i++)
        if (strstr(uuids, pool->uuids.items[i]))
            pool->avoid_until_ms[i] = clock_steady_ms() + BACKEND_AVOID_MS;
}

int64_t gpu_pool_count_avoided(const struct gpu_pool *pool)
{
    int64_t count = 0;
    for (size_t i = 0; i < pool->uuids.len; i++)
        count += pool->avoid_until_ms[i] > clock_steady_ms();
    return count;
}

void gpu_pool_free(struct gpu_pool *pool)
{
    strlist_free(&pool->uuids);
    free(pool->avoid_until_ms);
}

void gpu_locks_free(struct gpu_locks *locks)
{
    for (size_t i = 0; i < locks->len; i++)
        close(locks->fds[i]);
    free(locks->fds);
    buf_free(&locks->uuids);
}
