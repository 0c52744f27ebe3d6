#include "platform/local/gpu_pool.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/host_lock.h"
#include "base/number.h"
#include "base/test_override.h"
#include "platform/backend.h"

#define ANSWER_MS (5 * SECOND_MS)
#define FRESH_MS (2 * SECOND_MS)

/* How often a worker that waits for another program's memory has it read again. */
#define RECHECK_MS (10 * SECOND_MS)

/* A GPU that has been locked for the moment. */
struct candidate {
    struct pooled_gpu *pooled;
    int fd;
};

struct candidates {
    struct candidate *items;
    size_t len;
};

static void candidates_free(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->len; i++)
        fd_close(&candidates->items[i].fd);
    free(candidates->items);
}
DEFINE_AUTO_STRUCT(struct candidates, candidates_free)

/* Whole tenths, so that a display or the driver's own memory does not change the order. */
static int64_t count_used_tenths(const struct gpu *gpu)
{
    return gpu->total_mib ? 10 * gpu->used_mib / gpu->total_mib : 0;
}

static bool is_filled(const struct gpu *gpu)
{
    return gpu->total_mib && 2 * gpu->used_mib > gpu->total_mib;
}

struct gpu_pool gpu_pool_new(const struct gpu_list *gpus, bool needs_uuids)
{
    struct gpu_pool pool = { .needs_uuids = needs_uuids, .read_ms = clock_steady_ms() };
    for (size_t i = 0; i < gpus->len; i++) {
        /* Nobody looked at the locks for this reading, so any memory may have been a worker's. */
        struct pooled_gpu pooled = { .gpu = gpus->items[i],
                                     .was_locked = count_used_tenths(&gpus->items[i]) > 0 };
        pooled.gpu.uuid = xstrdup(pooled.gpu.uuid);
        PUSH(pool.gpus, pool.len, pooled);
    }
    return pool;
}

/* A GPU that is not listed counts as empty. If nvidia-smi has failed, a GPU may have left the bus
 * and so have changed the indices, which a mere delay does not suggest. */
static void finish_reading(struct gpu_pool *pool, const struct error *failure)
{
    AUTO(gpu_list_free) struct gpu_list listed = { 0 };
    if (!failure)
        gpu_discovery_select(buf_str(&pool->query.answer), NULL, &listed);
    for (size_t i = 0; i < pool->len; i++) {
        struct gpu *gpu = &pool->gpus[i].gpu;
        const struct gpu *now = gpu_list_find(&listed, gpu->uuid);
        pool->gpus[i].was_locked = pool->gpus[i].is_locked_for_query;
        gpu->used_mib = now ? now->used_mib : 0;
        gpu->index = now ? now->index : gpu->index;
        if (!failure || failure->kind != ERR_TRANSIENT)
            gpu->is_cuda_index = now && now->is_cuda_index;
    }

    /* The worker that asked may have gone, and the answer have waited long for the next one. */
    pool->read_ms = failure ? clock_steady_ms() : MIN(clock_steady_ms(), pool->query.deadline_ms);
}

/* Returns false if nvidia-smi cannot be started. */
static bool start_reading(struct gpu_pool *pool, const struct candidates *unlocked)
{
    for (size_t i = 0; i < pool->len; i++)
        pool->gpus[i].is_locked_for_query = true;
    for (size_t i = 0; i < unlocked->len; i++)
        unlocked->items[i].pooled->is_locked_for_query = false;
    struct error err;
    return gpu_query_start(&pool->query, GPU_LISTING_QUERY, ANSWER_MS, &err) == 0;
}

static bool is_reading(struct gpu_pool *pool)
{
    if (!pool->query.pid)
        return false;
    struct error err;
    int result = gpu_query_poll(&pool->query, &err);
    if (result != 0)
        finish_reading(pool, result < 0 ? &err : NULL);
    return result == 0;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct pooled_gpu *a = ((const struct candidate *)left)->pooled;
    const struct pooled_gpu *b = ((const struct candidate *)right)->pooled;
    int64_t fuller = is_filled(&a->gpu) != is_filled(&b->gpu)
                         ? is_filled(&a->gpu) - is_filled(&b->gpu)
                         : count_used_tenths(&a->gpu) - count_used_tenths(&b->gpu);
    return fuller ? (fuller > 0) - (fuller < 0) : (a > b) - (a < b);
}

/* The emptiest come first. */
static struct candidates lock_all(struct gpu_pool *pool, int64_t count)
{
    struct candidates candidates = { 0 };
    bool can_avoid = (int64_t)pool->len - gpu_pool_count_avoided(pool) >= count;
    for (size_t i = 0; i < pool->len; i++) {
        struct pooled_gpu *pooled = &pool->gpus[i];
        bool avoided = can_avoid && pooled->avoid_until_ms > clock_steady_ms();
        struct candidate candidate = { pooled, avoided ? -1 : host_lock_acquire(pooled->gpu.uuid) };
        if (candidate.fd >= 0)
            PUSH(candidates.items, candidates.len, candidate);
    }
    if (candidates.len > 1)
        qsort(candidates.items, candidates.len, sizeof(struct candidate), compare_candidates);
    return candidates;
}

static bool needs_reading(const struct gpu_pool *pool, const struct candidates *candidates,
                          int64_t fresh_ms)
{
    for (size_t i = 0; i < candidates->len; i++)
        if (candidates->items[i].pooled->was_locked)
            return true;
    return clock_steady_ms() - pool->read_ms > fresh_ms;
}

static void notice_filled(struct gpu_pool *pool, struct pooled_gpu *pooled)
{
    if (!is_filled(&pooled->gpu) || pooled->is_noticed)
        return;
    pooled->is_noticed = true;
    struct buf text = { 0 };
    buf_addf(&text,
             "no free GPU is left, so a worker gets GPU %" PRId64 ", where another program has ",
             pooled->gpu.index);
    number_add_bytes(&text, pooled->gpu.used_mib * MIB);
    buf_adds(&text, " of ");
    number_add_bytes(&text, pooled->gpu.total_mib * MIB);
    buf_adds(&text, "; to keep tasks off it, leave it out of CUDA_VISIBLE_DEVICES");
    strlist_push(&pool->notices, buf_steal(&text));
}

static void take(struct gpu_pool *pool, struct candidate *chosen, size_t count,
                 struct gpu_locks *locks)
{
    bool has_indices = !pool->needs_uuids;
    for (size_t i = 0; i < count; i++) {
        const struct gpu *gpu = &chosen[i].pooled->gpu;
        buf_addf(&locks->uuids, "%s%s", i ? "," : "", gpu->uuid);
        buf_addf(&locks->indices, "%s%" PRId64, i ? "," : "", gpu->index);
        has_indices = has_indices && gpu->is_cuda_index;
        PUSH(locks->fds, locks->len, fd_steal(&chosen[i].fd));
        notice_filled(pool, chosen[i].pooled);
    }
    if (!has_indices)
        buf_set_len(&locks->indices, 0);
}

enum gpu_pool_answer gpu_pool_lock(struct gpu_pool *pool, int64_t count, bool takes_filled,
                                   struct gpu_locks *locks)
{
    if (count <= 0)
        return GPU_POOL_LOCKED;
    bool was_reading = is_reading(pool);
    AUTO(candidates_free) struct candidates candidates = lock_all(pool, count);
    if ((int64_t)candidates.len < count)
        return GPU_POOL_BUSY;
    const struct pooled_gpu *fullest = candidates.items[count - 1].pooled;
    bool must_wait = !takes_filled && !fullest->was_locked && is_filled(&fullest->gpu);
    int64_t fresh_ms = must_wait ? test_override_int("GPU_LOOK_MS", RECHECK_MS) : FRESH_MS;
    bool reads = was_reading ||
                 (needs_reading(pool, &candidates, fresh_ms) && start_reading(pool, &candidates));
    if (must_wait || reads)
        return must_wait ? GPU_POOL_FILLED : GPU_POOL_READING;
    take(pool, candidates.items, (size_t)count, locks);
    return GPU_POOL_LOCKED;
}

void gpu_pool_avoid(struct gpu_pool *pool, const char *uuids)
{
    for (size_t i = 0; i < pool->len; i++)
        if (strstr(uuids, pool->gpus[i].gpu.uuid))
            pool->gpus[i].avoid_until_ms = clock_steady_ms() + BACKEND_AVOID_MS;
}

int64_t gpu_pool_count_avoided(const struct gpu_pool *pool)
{
    int64_t count = 0;
    for (size_t i = 0; i < pool->len; i++)
        count += pool->gpus[i].avoid_until_ms > clock_steady_ms();
    return count;
}

void gpu_pool_free(struct gpu_pool *pool)
{
    for (size_t i = 0; i < pool->len; i++)
        free(pool->gpus[i].gpu.uuid);
    free(pool->gpus);
    gpu_query_free(&pool->query);
    strlist_free(&pool->notices);
}

void gpu_locks_set_env(const struct gpu_locks *locks, struct strlist *env)
{
    bool has_indices = locks->indices.len > 0;
    AUTO_FREE char *visible = xasprintf("CUDA_VISIBLE_DEVICES=%s",
                                        buf_str(has_indices ? &locks->indices : &locks->uuids));
    strlist_putenv(env, visible);
    if (has_indices)
        strlist_putenv(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID");
}

void gpu_locks_free(struct gpu_locks *locks)
{
    for (size_t i = 0; i < locks->len; i++)
        close(locks->fds[i]);
    free(locks->fds);
    buf_free(&locks->uuids);
    buf_free(&locks->indices);
}
