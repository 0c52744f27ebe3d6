/* The state of `gpu: auto`: what the run has learnt, which all its workers share and which is
 * stored, and what is being watched on each GPU, which is not. */
#pragma once

#include "engine/packing/level_rule.h"
#include "engine/packing/memory_model.h"
#include "engine/packing/step_timer.h"
#include "spec/spec.h"

enum memory_kind {
    MEMORY_GPU,
    MEMORY_HOST,
    MEMORY_KINDS
};

struct memory_knowledge {
    struct memory_model model;
    double capacity_bytes; /* of the worker that was read last; 0 if it is not known */
    double typical_bytes;  /* what recent tasks were expected to need */
    double reserve;        /* the share of the capacity that is left free since memory ran out */
};

/* A zeroed one knows nothing. */
struct packing_knowledge {
    int64_t revision; /* that it is about */
    struct feature_table features;
    struct memory_knowledge memory[MEMORY_KINDS];
    struct speed_model speed;
    struct level_rule rule;
    double startup_ms; /* from the start of an attempt until it uses the GPU */
    double cold_startup_ms;
    double duration_ms; /* of recent attempts; 0 until one has ended well */
    double
        first_step_ms; /* the time between the first two values of a counter; 0 if none was seen */
    double steps;      /* of recent attempts that showed any */
    bool has_warm_duration; /* from then on, cold attempts are left out of it */
    bool has_steps;         /* some task's steps were timed */
    int64_t announced;      /* the last number of tasks that a notice gave */
};

/* The time that one task would have had if the GPU's tasks took turns. The mean number of tasks in
 * a period is its length over the growth of this. An arithmetic mean would fake a gain whenever the
 * number changes. */
struct task_time {
    int64_t at_ms;
    double running_ms;
    double training_ms; /* if only those took turns that are past their start-up */
};

struct watched_attempt {
    int64_t task;
    int64_t started_ms;
    struct trial_features features;

    size_t slot;
    bool is_cold; /* it starts slowly, because its worker or its slot has yet to warm up */

    bool is_timed; /* its duration can be compared with that of others */
    struct task_time at_start;
    struct step_timer timer;
    struct task_time at_window;
    struct step_baseline baseline;

    bool is_alone;             /* it has never had a neighbour */
    bool uses_gpu;             /* known only while it is alone */
    bool is_grown;             /* it is old enough to have taken all of its memory */
    bool saw_shortage;         /* a neighbour ran out of memory, and that has been learnt from */
    double held[MEMORY_KINDS]; /* its part of the readings; 0 until that is known */
};

/* The readings since the tasks on a GPU last changed. */
struct memory_readings {
    double peak_bytes;
    double learnt_bytes; /* the peak when it was last learnt from */
    int64_t grown_ms;
};

struct mean {
    double sum;
    int64_t count;
};

struct watched_gpu {
    int64_t worker;
    struct watched_attempt attempts[SPEC_MAX_TASKS_PER_GPU];
    size_t count;
    int64_t slot_uses[SPEC_MAX_TASKS_PER_GPU];
    int64_t last_ending_ms;
    struct task_time time;

    struct memory_readings memory[MEMORY_KINDS];
    size_t grown_count; /* how many attempts were fully grown at the last reading */

    /* Its utilisation since it came to have `busy_tasks` tasks, and with the number before. */
    struct mean busy;
    int64_t busy_tasks;
    int64_t busy_since_ms;
    bool is_busy_learnt;
    struct utilisation earlier;
};

struct packing {
    struct packing_knowledge known;
    struct watched_gpu **gpus;
    size_t gpu_count;

    /* Since the level last changed. */
    struct mean gpu_busy;
    struct mean cpu_busy;
    int64_t samples;
};

/* Replaces `out` with the encoded knowledge. */
void packing_knowledge_encode(struct packing_knowledge *known, struct buf *out);

/* Knowledge that is damaged or is about another revision reads as none. */
void packing_knowledge_decode(const struct buf *bytes, int64_t revision,
                              struct packing_knowledge *out);

/* Returns when the attempt is expected to begin to use its GPU. */
int64_t packing_training_ms(const struct packing_knowledge *known,
                            const struct watched_attempt *attempt);

/* True if tasks are known to end too soon for readings that take `measure_ms` to judge them. */
bool packing_has_short_tasks(const struct packing_knowledge *known, int64_t measure_ms);

/* Each returns NULL if there is none. */
struct watched_gpu *packing_find_gpu(const struct packing *packing, int64_t worker);
struct watched_attempt *packing_find_attempt(struct watched_gpu *gpu, int64_t task);

void packing_free(struct packing *packing);

void mean_add(struct mean *mean, double value);

/* Returns NaN if there was no value. */
double mean_of(struct mean mean);

/* Moves a running mean a part of the way to the value. A mean of 0 has had no value yet. */
void recent_mean_add(double *mean, double value);
