/* Measures the CPU time and memory of some processes and all their descendants. It reads only
 * those processes, plus each new process once, so a busy machine costs no more than an idle one. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct proc_usage {
    struct tracked_process *processes; /* each after its parent */
    size_t len;
    pid_t newest_pid; /* the machine's newest pid at the last reading */
    pid_t older_pid;  /* the machine's newest pid at the reading before that */
};

struct proc_usage_reading {
    int64_t cpu_ms; /* the total so far, including descendants that have exited and been reaped */
    int64_t memory_bytes; /* resident, and not backed by a file */
};

/* Only processes that are started after this one can be measured. */
void proc_usage_init(struct proc_usage *usage);

/* Each root must be a subreaper, and must be passed to every reading from its start on. */
struct proc_usage_reading proc_usage_read(struct proc_usage *usage, const pid_t *roots,
                                          size_t root_count);

/* Returns the CPU time so far, at the last reading, of the command that a runner among the roots is
 * running. That leaves out the runner, drover's other processes, and what those have started.
 * Returns -1 if there is no such command. */
int64_t proc_usage_of_command(const struct proc_usage *usage, pid_t runner);

void proc_usage_free(struct proc_usage *usage);
