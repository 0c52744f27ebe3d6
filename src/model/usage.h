/* Measurements of the GPUs, CPUs and memory that workers use. */
#pragma once

#include <stdint.h>

#define USAGE_UNKNOWN (-1)

/* One sample of what all of a worker's tasks use. Any field may be USAGE_UNKNOWN. */
struct usage {
    int64_t gpu_percent;            /* the mean over the worker's GPUs */
    int64_t gpu_memory_bytes;       /* the sum over its GPUs */
    int64_t gpu_memory_total_bytes; /* the sum over its GPUs */
    int64_t millicpus;              /* the mean since the previous sample */
    int64_t memory_bytes;
    int64_t connections; /* open connections to a replica's port */
};

/* Sums and peaks over all of a run's samples. A peak or a total is 0 until it is known. */
struct usage_totals {
    int64_t gpu_percent_sum;
    int64_t gpu_samples;
    int64_t millicpus_sum; /* counts only workers that had a task */
    int64_t cpu_samples;
    int64_t peak_gpu_memory_bytes;
    int64_t gpu_memory_total_bytes; /* of the worker that had the peak */
    int64_t peak_memory_bytes;
};
