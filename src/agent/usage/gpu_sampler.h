/* Samples the worker's GPUs by running nvidia-smi. A broken driver can make that hang forever,
 * so nothing here waits for it, and at most one runs at a time. */
#pragma once

#include <sys/types.h>

#include "wire/message.h"

struct gpu_sampler {
    int64_t timeout_ms; /* after this it counts as hanging; after four times this it is killed */
    pid_t pid;          /* 0 once it has been reaped */
    int fd;             /* its output, for the owner to poll; -1 after end of file */
    int64_t started_ms;
    struct buf report;
    struct usage usage; /* the latest reading; only the GPU fields are set */
    struct buf problem;
};

void gpu_sampler_init(struct gpu_sampler *sampler);

/* Starts nvidia-smi, unless the previous one is still running. Returns true if it started. */
bool gpu_sampler_start(struct gpu_sampler *sampler);

/* Call when `fd` is readable. */
void gpu_sampler_read(struct gpu_sampler *sampler);

/* Call for each child that is reaped. */
void gpu_sampler_reaped(struct gpu_sampler *sampler, pid_t pid);

/* Sets the sample's GPU fields and GPU error. The error text is valid until the next call on the
 * sampler. */
void gpu_sampler_fill(const struct gpu_sampler *sampler, struct usage_sample *sample);

/* Kills a running nvidia-smi, and waits only briefly for it to exit. */
void gpu_sampler_free(struct gpu_sampler *sampler);
