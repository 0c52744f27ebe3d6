/* What an agent finds on the machine or in the container where it runs, which the file does not
 * show. It decides the variables in spec/launch/library_defaults.h, and limits `gpu: auto`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/strlist.h"

struct worker_host {
    int64_t cores;            /* 0 if the agent has not said, as one of release 0.1.0 does not */
    int64_t limit_millicpus;  /* 0 for no limit */
    int64_t limit_bytes;      /* of memory; 0 for no limit */
    struct strlist variables; /* the library variables that its tasks inherit, as NAME=VALUE */
};

/* Replaces what `host` holds with a copy of `from`. */
void worker_host_copy(struct worker_host *host, const struct worker_host *from);

/* Tells a task which OMP_NUM_THREADS is drover's choice; see modules/_drover_joblib.py. */
#define THREAD_SHARE_VARIABLE "_DROVER_THREADS"

enum library_setting {
    LIBRARY_THREADS,
    LIBRARY_GPU_MEMORY,
};

/* A variable with which a library is told how much of the machine to take. */
struct library_variable {
    const char *name;
    enum library_setting setting;
    bool gets_share; /* drover sets it to a task's share of threads */
};

/* The table ends with a NULL name. */
extern const struct library_variable library_variables[];

/* Returns the row for a NAME=VALUE, or NULL. */
const struct library_variable *library_variable_of(const char *entry);
