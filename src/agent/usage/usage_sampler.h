/* Tells the coordinator, at the pace that it asks for, what the worker's tasks use. */
#pragma once

#include "agent/attempts.h"
#include "agent/usage/gpu_sampler.h"
#include "agent/usage/proc_usage.h"

struct usage_sampler {
    int64_t every_ms; /* 0 for never */
    bool with_gpus;
    int64_t due_ms;
    struct proc_usage proc_usage;
    struct gpu_sampler gpu_sampler; /* the owner polls and reaps for it */
    int64_t cpu_ms;                 /* the meter's last reading, and */
    int64_t measured_ms;            /* when that was */
    struct usage usage;
    bool unsent; /* it waits for the gauge, but not beyond the next sample */
};

void usage_sampler_init(struct usage_sampler *sampler);

/* Takes the pace from an assignment. This reads nothing, so it costs a small task nothing. */
void usage_sampler_follow(struct usage_sampler *sampler, const struct assignment *assignment);

/* Measures and queues what is due. Call it at `due_ms`, and after gpu_sampler_read(). */
void usage_sampler_tend(struct usage_sampler *sampler, const struct attempts *attempts);

void usage_sampler_free(struct usage_sampler *sampler);
