/* Runs a sweep through the engine on simulated GPUs, whose throughput saturates.
 *
 * A task starts up on the CPU, takes its memory, and then does its steps. Alone it keeps its GPU
 * busy for a share of the time. Once the shares of a GPU's tasks add up to more than 1, or their
 * cores to more than the worker has, all of them slow down in proportion. */
#pragma once

#include "fake_workers.h"

enum reporting {
    REPORTS_EACH_STEP,    /* with its epoch */
    REPORTS_UNCOUNTED,    /* after each step, with no counter */
    REPORTS_BY_THE_CLOCK, /* once a minute, with its step */
    REPORTS_AT_THE_END,
    REPORTS_NEVER,
};

/* A field that is 0 takes the value in its comment, or is off. A spread is the standard deviation
 * of a logarithm. */
struct scenario {
    const char *name;
    const char *keys;      /* further keys of the file */
    int tasks;             /* 100 */
    int gpus;              /* 1 */
    double fills_at;       /* how many typical tasks saturate a GPU */
    double falls_by;       /* how much each task beyond those slows the others further */
    double cores;          /* of a worker, 64; a task uses one */
    double disk_at;        /* how many tasks saturate something that no reading shows */
    double overstated;     /* how much too high utilisation reads with several tasks */
    double later_fills_at; /* replaces `fills_at` after the first third of the tasks */

    enum reporting reporting;
    double startup_s; /* 5 */
    double
        cold_startup_s;  /* sets `preload`, and is the start-up of the first two tasks of a slot */
    bool starts_in_turn; /* tasks that start together slow each other, as on one disk */
    int steps;           /* 60 */
    double step_s;       /* 5, for a typical task alone */
    double warm_up_s;    /* added to the first step */
    double evaluation_s; /* a pause after every tenth step */
    double step_spread;  /* between one task's steps */
    double task_spread;  /* of time and memory, between tasks with the same parameters */

    /* The parameters `width` and `batch` make a task from a quarter to four times as large as the
     * typical one. These are the powers of that size by which its needs grow. */
    double time_power;
    double load_power;
    double memory_power;
    bool is_grid; /* the tasks come from the smallest to the largest */

    double memory_share;      /* of a GPU, for a typical task; 0.02 */
    double host_memory_share; /* 0.02 */
    double display_share;     /* of a GPU's memory, which another program holds */
    double memory_spike;      /* what a task briefly needs on top, which no reading sees */
    double restart_every_s;   /* of the coordinator */
};

struct sweep_outcome {
    double seconds;
    int out_of_memory; /* attempts that ended so */
    int failed;        /* tasks */
    double mean_tasks; /* on a GPU that had any, over time */
};

/* Runs the scenario with this many tasks on each GPU, or with `gpu: auto` for 0. A seed gives the
 * same tasks either way. If `kept` is not NULL it receives the run, which the caller frees. */
struct sweep_outcome simulated_gpu_run(const struct scenario *scenario, int tasks_per_gpu,
                                       uint64_t seed, struct fixture **kept);
