/* Reads information about processes from /proc, and signals them. */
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

/* A snapshot of all processes, sorted by pid. */
struct proc_table {
    struct proc *procs;
    size_t len;
};

/* Starts with nothing marked. Processes that cannot be read are left out. */
struct proc_table proc_table_read(void);

/* Marks every descendant of a marked process. */
void proc_table_mark_descendants(struct proc_table *table);

/* Signals the marked processes, and returns for how many that succeeded. */
size_t proc_table_signal(const struct proc_table *table, int signal);

void proc_table_free(struct proc_table *table);
DEFINE_AUTO_STRUCT(struct proc_table, proc_table_free)

/* True if the process is alive and was started with exactly this NAME=VALUE. */
bool proc_has_variable(pid_t pid, const char *entry);

/* Appends the arguments that the process was started with. */
void proc_read_arguments(pid_t pid, struct strlist *arguments);

/* Returns the children of a single-threaded process, or NULL. The caller frees the array. */
pid_t *proc_list_children(pid_t pid, size_t *count);

enum proc_state {
    PROC_GONE,
    PROC_RUNNING, /* running or runnable */
    PROC_SLEEPING,
    PROC_BLOCKED, /* in uninterruptible sleep, such as waiting for a disk */
    PROC_STOPPED, /* by a signal or a debugger */
};

/* The scheduling state of a process's main thread. */
struct proc_activity {
    char name[16];
    enum proc_state state;
    int64_t switches; /* context switches, which grow whenever the thread has run */
};

struct proc_activity proc_read_activity(pid_t pid);

/* Makes SIGTERM end this process with status 0. The first process of a container would otherwise
 * ignore the signal. */
void proc_exit_on_sigterm(void);

/* A shell gives this plus the signal's number for a command that was killed. */
#define SHELL_SIGNAL_BASE 128

/* Converts a status from waitpid() to the exit status that a shell would give. */
int proc_shell_status(int wait_status);

/* Returns a name such as "SIGKILL", or "a signal" for an uncommon one. */
const char *proc_signal_name(int signal);
