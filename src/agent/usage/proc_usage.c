#include "agent/usage/proc_usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/config.h"
#include "agent/exec/exec_host.h"
#include "agent/preload/preloader.h"
#include "base/clock.h"
#include "base/fs.h"

/* Beyond this many new pids, listing /proc is cheaper than trying each. */
#define MAX_PIDS_TO_TRY 8192
#define FORKED_WITHOUT_EXEC 0x40
#define MAX_RECOUNTS 3

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_STARTED = 22,
    STAT_EXIT_SIGNAL = 38, /* -1 for a thread */
};

struct tracked_process {
    pid_t pid;
    pid_t parent;
    int64_t started; /* the start time, which tells it from a later process with the same pid */
    int64_t ticks;
    int64_t faults;
    bool is_fork;
    bool is_preloader; /* each attempt counts the memory that it shares with this process */
    bool is_drovers;
    pid_t runner; /* of the command that it is a part of, or 0 */
    int64_t pages;
};

void proc_usage_init(struct proc_usage *usage)
{
    *usage = (struct proc_usage){ .newest_pid = getpid(), .older_pid = getpid() };
}

static bool read_text(const char *path, char *text, size_t size)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    text[MAX(got, 0)] = '\0';
    return got > 0;
}

static bool read_process(pid_t pid, struct tracked_process *out)
{
    char path[32];
    char text[1024];
    snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
    char *next = read_text(path, text, sizeof(text)) ? strrchr(text, ')') : NULL;
    if (!next || strlen(next) < sizeof(") S "))
        return false;
    next += strlen(") S ");
    int64_t fields[STAT_EXIT_SIGNAL + 1] = { 0 };
    for (int i = STAT_PARENT; i <= STAT_EXIT_SIGNAL; i++)
        fields[i] = strtoll(next, &next, 10);
    *out = (struct tracked_process){ pid,
                                     (pid_t)fields[STAT_PARENT],
                                     fields[STAT_STARTED],
                                     .faults = fields[STAT_MINOR_FAULTS],
                                     .is_fork = fields[STAT_FLAGS] & FORKED_WITHOUT_EXEC,
                                     .is_preloader = strstr(text, "(" PRELOADER_NAME ")") != NULL };
    out->is_drovers = out->is_preloader || strstr(text, "(" AGENT_PROCESS_NAME ")") ||
                      strstr(text, "(" EXEC_HOST_NAME ")");
    for (int i = STAT_FIRST_TIME; i <= STAT_LAST_TIME; i++)
        out->ticks += fields[i];
    return fields[STAT_EXIT_SIGNAL] != -1;
}

static int64_t read_anonymous_pages(pid_t pid)
{
    char path[32];
    char text[128];
    snprintf(path, sizeof(path), "/proc/%d/statm", (int)pid);
    char *next = read_text(path, text, sizeof(text)) ? strchr(text, ' ') : NULL;
    if (!next)
        return 0;
    int64_t resident = strtoll(next, &next, 10);
    return resident - strtoll(next, NULL, 10);
}

/* Returns 0 if the system does not report it. */
static pid_t read_newest_pid(void)
{
    char text[128];
    const char *last = read_text("/proc/loadavg", text, sizeof(text)) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static const struct tracked_process *find(const struct proc_usage *usage, pid_t pid)
{
    for (size_t i = 0; i < usage->len; i++)
        if (usage->processes[i].pid == pid)
            return &usage->processes[i];
    return NULL;
}

static void add_root(struct proc_usage *usage, pid_t pid)
{
    struct tracked_process process;
    if (!find(usage, pid) && read_process(pid, &process))
        PUSH(usage->processes, usage->len, process);
}

/* A cheap filter: getsid() is one system call, and reading /proc takes three. A descendant is in
 * this process's session, leads its own, or is in one that a descendant leads or once led. */
static bool may_descend(const struct proc_usage *usage, pid_t pid, pid_t own_session)
{
    pid_t session = getsid(pid);
    if (session < 0)
        return false;
    return session == own_session || session == pid || find(usage, session) || getsid(session) < 0;
}

static void track_if_descendant(struct proc_usage *usage, pid_t pid, pid_t own_session)
{
    struct tracked_process process;
    if (may_descend(usage, pid, own_session) && !find(usage, pid) && read_process(pid, &process) &&
        find(usage, process.parent))
        PUSH(usage->processes, usage->len, process);
}

/* Pids are allocated cyclically, so in that order a parent comes before its children. Each pid
 * is tried at two readings, because a process that has its pid may not be visible yet. */
static void track_new_processes(struct proc_usage *usage)
{
    pid_t own_session = getsid(0);
    pid_t after = usage->older_pid;
    pid_t last = read_newest_pid();
    usage->older_pid = usage->newest_pid;
    usage->newest_pid = last;
    if (last > 0 && last >= after && last - after <= MAX_PIDS_TO_TRY) {
        for (pid_t pid = after + 1; pid <= last; pid++)
            track_if_descendant(usage, pid, own_session);
        return;
    }
    AUTO(closedir) DIR *dir = opendir("/proc");
    for (int pass = 0; dir && pass < (last > after ? 1 : 2); pass++, rewinddir(dir)) {
        for (const struct dirent *entry; (entry = readdir(dir));) {
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            if (pass == 0 ? pid > after : pid > 0 && pid <= last)
                track_if_descendant(usage, pid, own_session);
        }
    }
}

/* Returns false if a process has exited. Its CPU time may have moved to a parent that was
 * already read, so the caller reads again. */
static bool refresh(struct proc_usage *usage)
{
    size_t before = usage->len;
    usage->len = 0;
    for (size_t i = 0; i < before; i++) {
        struct tracked_process now;
        if (read_process(usage->processes[i].pid, &now) &&
            now.started == usage->processes[i].started)
            usage->processes[usage->len++] = now;
    }
    return usage->len == before;
}

/* A forked child, such as a data loader's worker, reports all of its parent's memory as its own.
 * Its page faults estimate how much really is. The exact figure would take a walk through every
 * page. */
static int64_t own_pages(const struct proc_usage *usage, const struct tracked_process *process)
{
    const struct tracked_process *parent = process->is_fork ? find(usage, process->parent) : NULL;
    if (!parent)
        return process->pages;
    return MAX(MIN(process->pages, process->faults), process->pages - parent->pages);
}

/* A root is the only process whose parent is not tracked. */
static pid_t find_runner(const struct proc_usage *usage, const struct tracked_process *process)
{
    const struct tracked_process *parent = find(usage, process->parent);
    if (!parent || process->is_drovers)
        return 0;
    return parent->is_drovers && !find(usage, parent->parent) ? parent->pid : parent->runner;
}

struct proc_usage_reading proc_usage_read(struct proc_usage *usage, const pid_t *roots,
                                          size_t root_count)
{
    for (size_t i = 0; i < root_count; i++)
        add_root(usage, roots[i]);
    track_new_processes(usage);
    for (int i = 0; i < MAX_RECOUNTS && !refresh(usage); i++)
        continue;

    int64_t ticks = 0;
    int64_t pages = 0;
    for (size_t i = 0; i < usage->len; i++) {
        struct tracked_process *process = &usage->processes[i];
        process->pages = read_anonymous_pages(process->pid);
        process->runner = find_runner(usage, process);
        ticks += process->ticks;
        pages += process->is_preloader ? 0 : own_pages(usage, process);
    }
    return (struct proc_usage_reading){ ticks * SECOND_MS / sysconf(_SC_CLK_TCK),
                                        pages * sysconf(_SC_PAGESIZE) };
}

int64_t proc_usage_of_command(const struct proc_usage *usage, pid_t runner)
{
    int64_t ticks = -1;
    for (size_t i = 0; i < usage->len; i++)
        if (usage->processes[i].runner == runner)
            ticks = MAX(ticks, 0) + usage->processes[i].ticks;
    return ticks < 0 ? -1 : ticks * SECOND_MS / sysconf(_SC_CLK_TCK);
}

void proc_usage_free(struct proc_usage *usage)
{
    free(usage->processes);
    *usage = (struct proc_usage){ 0 };
}
