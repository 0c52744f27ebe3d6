/* Notices when the tasks of a run that asked for no GPU all compute on the same one of several. It
 * asks nvidia-smi now and then, at growing intervals, until it has found that or never can. */
#pragma once

#include "base/strlist.h"
#include "platform/local/gpu_query.h"

/* A zeroed one never looks. */
struct gpu_crowding {
    int64_t pause_ms; /* before the next look; 0 once there is none */
    int64_t due_ms;   /* 0 until several workers have run */
    struct gpu_query query;
    char *uuid; /* of the crowded GPU, once it remains to see whether there are others */
};

struct gpu_crowding gpu_crowding_new(void);

/* True if gpu_crowding_step() has something to do, now that the run has this many workers. */
bool gpu_crowding_is_due(struct gpu_crowding *crowding, size_t workers, int64_t now_ms);

/* Never blocks. Returns new advice, at most once, or NULL. `markers` has a NAME=VALUE for each
 * worker, which its processes inherit. `visible` is the run's CUDA_VISIBLE_DEVICES, or NULL. */
char *gpu_crowding_step(struct gpu_crowding *crowding, const struct strlist *markers,
                        const char *visible, int64_t now_ms);

/* Given nvidia-smi's lines of "pid, uuid", returns the new UUID of a GPU that is used by every
 * worker that uses any, provided that there are several such workers. Otherwise returns NULL. */
char *gpu_crowding_find(const char *processes, const struct strlist *markers);

void gpu_crowding_free(struct gpu_crowding *crowding);
