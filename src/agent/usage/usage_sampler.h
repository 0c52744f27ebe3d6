/* Sends the resource usage of the worker's tasks to the coordinator, at the interval that the
 * coordinator asks for. */
#pragma once

#include "agent/attempts.h"
#include "agent/usage/gpu_sampler.h"
#include "agent/usage/proc_usage.h"

struct usage_sampler {
    int64_t every_ms; /* 0 for never */
    bool with_gpus;
    int64_t due_ms;
    struct proc_usage proc_usage;
    struct gpu_sampler gpu_sampler; /* the owner polls its descriptor and reaps its child */
    int64_t cpu_ms;                 /* the total CPU time at the last reading */
    int64_t measured_ms;            /* the time of the last reading */
    struct usage usage;
    bool had_clients; /* since the last sample that was sent */
    bool unsent;      /* the sample waits for nvidia-smi, but only until the next sample is due */
};

void usage_sampler_init(struct usage_sampler *sampler);

/* Takes the sampling interval from an assignment. It measures nothing, so it adds no cost to a
 * short task. */
void usage_sampler_configure(struct usage_sampler *sampler, const struct assignment *assignment);

/* Measures and sends a sample if one is due. Call it at `due_ms`, and after gpu_sampler_read(). */
void usage_sampler_tick(struct usage_sampler *sampler, const struct attempts *attempts);

void usage_sampler_free(struct usage_sampler *sampler);
