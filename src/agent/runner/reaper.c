#include "agent/runner/reaper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/procfs.h"

#define MAX_PAUSE_MS 100

void reaper_adopt_orphans(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static struct proc_table mark_descendants(const pid_t *keep, size_t keep_len, pid_t spared_group)
{
    pid_t self = getpid();
    struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++) {
        struct proc *proc = &table.procs[i];
        proc->marked = proc->parent == self && !(spared_group && proc->group == spared_group);
        for (size_t j = 0; j < keep_len; j++)
            proc->marked = proc->marked && proc->pid != keep[j];
    }
    proc_table_mark_descendants(&table);
    return table;
}

bool reaper_has_children_outside(pid_t group)
{
    size_t count;
    AUTO_FREE pid_t *children = proc_list_children(getpid(), &count);
    for (size_t i = 0; i < count; i++)
        if (getpgid(children[i]) != group)
            return true;
    if (children)
        return false;
    /* Not every kernel lists a process's children. */
    AUTO(proc_table_free) struct proc_table table = mark_descendants(NULL, 0, group);
    return proc_table_signal(&table, 0) > 0;
}

void reaper_terminate(pid_t keep_group, pid_t spared_group)
{
    AUTO(proc_table_free) struct proc_table table = mark_descendants(NULL, 0, spared_group);
    for (size_t i = 0; i < table.len; i++)
        if (table.procs[i].group == keep_group)
            table.procs[i].marked = false;
    proc_table_signal(&table, SIGTERM);
}

void reaper_signal(int signal)
{
    AUTO(proc_table_free) struct proc_table table = mark_descendants(NULL, 0, 0);
    proc_table_signal(&table, signal);
}

static void kill_descendants(const pid_t *keep, size_t keep_len, pid_t spared_group)
{
    /* A process can fork between the listing and the signal, so repeat until a listing is empty. */
    for (int64_t pause_ms = 1;; pause_ms = MIN(2 * pause_ms, MAX_PAUSE_MS)) {
        AUTO(proc_table_free)
        struct proc_table table = mark_descendants(keep, keep_len, spared_group);
        if (proc_table_signal(&table, SIGKILL) == 0)
            return;
        clock_sleep_ms(pause_ms);
        for (size_t i = 0; i < table.len; i++)
            if (table.procs[i].marked)
                waitpid(table.procs[i].pid, NULL, WNOHANG);
    }
}

void reaper_kill(const pid_t *keep, size_t keep_len)
{
    kill_descendants(keep, keep_len, 0);
}

void reaper_kill_outside(pid_t spared_group)
{
    kill_descendants(NULL, 0, spared_group);
}
