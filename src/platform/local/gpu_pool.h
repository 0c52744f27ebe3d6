/* The GPUs that a run may use, and which of them a new worker gets.
 *
 * Every drover worker on the machine locks its GPUs for as long as any of its processes lives. So
 * the memory in use on a GPU that is not locked belongs to another program. A GPU is filled if that
 * is over half of it. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/strlist.h"
#include "platform/local/gpu_discovery.h"
#include "platform/local/gpu_query.h"

struct pooled_gpu {
    struct gpu gpu;
    int64_t avoid_until_ms;
    bool was_locked; /* when its memory was read, so that memory may have been a worker's */
    bool is_locked_for_query; /* the same for the reading in progress */
    bool is_noticed;          /* the user has been told that it is filled */
};

struct gpu_pool {
    struct pooled_gpu *gpus;
    size_t len;
    bool needs_uuids; /* an index might not mean to a task what it means here */
    struct gpu_query query;
    int64_t read_ms;
    struct strlist notices; /* for the user; the pool's owner removes them */
};

/* GPUs that are locked against every other worker on this machine; see base/host_lock.h. */
struct gpu_locks {
    int *fds;
    size_t len;
    struct buf uuids; /* separated by commas */
    struct buf
        indices; /* the same GPUs as CUDA numbers them by their bus; empty if that is unsure */
};

enum gpu_pool_answer {
    GPU_POOL_LOCKED,
    GPU_POOL_READING, /* it is asking nvidia-smi, which takes 5 s at most */
    GPU_POOL_BUSY,    /* workers hold too many of the GPUs, or they are avoided */
    GPU_POOL_FILLED,  /* there would be enough with those that are filled */
};

/* `gpus` must have been read just now. */
struct gpu_pool gpu_pool_new(const struct gpu_list *gpus, bool needs_uuids);

/* Locks the `count` emptiest GPUs, or says why not and locks none, so that two runs never wait for
 * each other. It never blocks, and is to be called again until it succeeds. */
enum gpu_pool_answer gpu_pool_lock(struct gpu_pool *pool, int64_t count, bool takes_filled,
                                   struct gpu_locks *locks);

/* Skips these comma-separated GPUs for BACKEND_AVOID_MS, provided that the rest are enough for a
 * worker. */
void gpu_pool_avoid(struct gpu_pool *pool, const char *uuids);
int64_t gpu_pool_count_avoided(const struct gpu_pool *pool);

void gpu_pool_free(struct gpu_pool *pool);

/* Sets the variables that give a process these GPUs and no others. */
void gpu_locks_set_env(const struct gpu_locks *locks, struct strlist *env);

void gpu_locks_free(struct gpu_locks *locks);
DEFINE_AUTO_STRUCT(struct gpu_locks, gpu_locks_free)
