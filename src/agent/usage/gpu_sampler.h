/* Reads the worker's GPUs by running nvidia-smi, which a sick driver can stall for good. So nothing
 * here waits for it, and there is never more than one. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

struct gpu_sampler {
    int64_t patience_ms; /* then it counts as hanging; it is killed after four times as long */
    pid_t pid;           /* 0 once it has been reaped */
    int fd;              /* its output, to poll; -1 once that has ended */
    int64_t started_ms;
    struct buf report;
    struct usage usage; /* the latest reading, of which only the GPU fields count */
    struct buf trouble;
};

void gpu_sampler_init(struct gpu_sampler *gpu_sampler);

/* Begins a new reading, unless the last nvidia-smi is still there. True if it has. */
bool gpu_sampler_start(struct gpu_sampler *gpu_sampler);

/* Call when `fd` is readable. */
void gpu_sampler_read(struct gpu_sampler *gpu_sampler);

/* Call for each child that is reaped. */
void gpu_sampler_reaped(struct gpu_sampler *gpu_sampler, pid_t pid);

/* Sets the GPU fields and the trouble, which is valid until the next call on the gauge. */
void gpu_sampler_fill(const struct gpu_sampler *gpu_sampler, struct sample *sample);

/* Kills any nvidia-smi, and waits only a moment for it to go. */
void gpu_sampler_free(struct gpu_sampler *gpu_sampler);
