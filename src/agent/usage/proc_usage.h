/* The CPU time and memory of some processes and all that descend from them. It looks only at those,
 * and once at each process that is new, so a crowded machine costs no more than an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_usage {
    struct member *members; /* each after its parent */
    size_t len;
    pid_t newest_pid; /* on the machine, at the last reading, and */
    pid_t older_pid;  /* at the one before */
};

struct proc_usage_reading {
    int64_t cpu_ms;       /* ever used, also by those that have exited and been waited for */
    int64_t memory_bytes; /* resident, and not backed by a file */
};

/* Only what is started after this process can be measured. */
void proc_usage_init(struct proc_usage *proc_usage);

/* A root must be a subreaper, and be named at every reading from its start on. */
struct proc_usage_reading proc_usage_read(struct proc_usage *proc_usage, const pid_t *roots,
                                          size_t root_count);

void proc_usage_free(struct proc_usage *proc_usage);
