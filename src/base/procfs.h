/* Other processes, as /proc shows them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"
#include "base/strlist.h"

struct proc {
    pid_t pid;
    pid_t parent;
    pid_t group;
    bool marked;
};

/* A snapshot, in order of pid. */
struct proc_table {
    struct proc *procs;
    size_t len;
};

/* Starts with nothing marked. Processes that cannot be read are left out. */
struct proc_table proc_table_read(void);

/* Marks every descendant of a marked process. */
void proc_table_mark_descendants(struct proc_table *table);

/* Signals the marked processes, and returns how many took it. */
size_t proc_table_signal(const struct proc_table *table, int signal);

void proc_table_free(struct proc_table *table);
DEFINE_AUTO_STRUCT(struct proc_table, proc_table_free)

/* True if the process is alive and was started with exactly this NAME=VALUE. */
bool proc_has_variable(pid_t pid, const char *entry);

/* Appends the arguments that the process was started with. */
void proc_read_arguments(pid_t pid, struct strlist *arguments);

/* The children of a process that has one thread. The caller frees them. */
pid_t *proc_list_children(pid_t pid, size_t *count);

enum proc_state {
    PROC_GONE,
    PROC_RUNNING, /* or waiting for a processor */
    PROC_SLEEPING,
    PROC_BLOCKED, /* as by a disk, where no signal reaches it */
    PROC_STOPPED, /* by a signal or a debugger */
};

/* Of a process's main thread. */
struct proc_activity {
    char name[16];
    enum proc_state state;
    int64_t switches; /* grows whenever it has run */
};

struct proc_activity proc_read_activity(pid_t pid);

/* Has SIGTERM end this process at once, as it does unasked for all but a container's first. */
void proc_exit_when_told(void);

/* "SIGKILL", or "a signal" for one without a common name. */
const char *proc_signal_name(int signal);
