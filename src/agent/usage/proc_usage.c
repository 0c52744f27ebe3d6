#include "agent/usage/proc_usage.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"

/* To try more process ids than this costs more than to list /proc. */
#define MOST_PIDS_TO_TRY 8192
#define FORKED_WITHOUT_EXEC 0x40
#define MOST_RECOUNTS 3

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

struct member {
    pid_t pid;
    pid_t parent;
    int64_t started; /* tells it from a later process with its id */
    int64_t ticks;
    int64_t faults;
    bool is_fork;
    int64_t pages;
};

void proc_usage_init(struct proc_usage *proc_usage)
{
    *proc_usage = (struct proc_usage){ .newest_pid = getpid(), .older_pid = getpid() };
}

static bool read_text(const char *path, char *text, size_t size)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    text[MAX(got, 0)] = '\0';
    return got > 0;
}

static bool read_member(pid_t pid, struct member *out)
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
    *out = (struct member){ pid, (pid_t)fields[STAT_PARENT], fields[STAT_STARTED],
                            .faults = fields[STAT_MINOR_FAULTS],
                            .is_fork = fields[STAT_FLAGS] & FORKED_WITHOUT_EXEC };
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

/* 0 where the system does not tell. */
static pid_t read_newest_pid(void)
{
    char text[128];
    const char *last = read_text("/proc/loadavg", text, sizeof(text)) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static const struct member *find(const struct proc_usage *proc_usage, pid_t pid)
{
    for (size_t i = 0; i < proc_usage->len; i++)
        if (proc_usage->members[i].pid == pid)
            return &proc_usage->members[i];
    return NULL;
}

static void add_root(struct proc_usage *proc_usage, pid_t pid)
{
    struct member member;
    if (!find(proc_usage, pid) && read_member(pid, &member))
        PUSH(proc_usage->members, proc_usage->len, member);
}

/* To ask for a session is one call, and to read /proc three. A descendant is in this one, leads its
 * own, or is in one that a descendant leads or once led. */
static bool may_descend(const struct proc_usage *proc_usage, pid_t pid, pid_t own_session)
{
    pid_t session = getsid(pid);
    if (session < 0)
        return false;
    return session == own_session || session == pid || find(proc_usage, session) ||
           getsid(session) < 0;
}

static void adopt_if_child(struct proc_usage *proc_usage, pid_t pid, pid_t own_session)
{
    struct member member;
    if (may_descend(proc_usage, pid, own_session) && !find(proc_usage, pid) &&
        read_member(pid, &member) && find(proc_usage, member.parent))
        PUSH(proc_usage->members, proc_usage->len, member);
}

/* Ids are given out in a circle, so a parent comes before its children. Each is looked at twice,
 * since a process that has its id may not show yet. */
static void adopt_newcomers(struct proc_usage *proc_usage)
{
    pid_t own_session = getsid(0);
    pid_t after = proc_usage->older_pid;
    pid_t last = read_newest_pid();
    proc_usage->older_pid = proc_usage->newest_pid;
    proc_usage->newest_pid = last;
    if (last > 0 && last >= after && last - after <= MOST_PIDS_TO_TRY) {
        for (pid_t pid = after + 1; pid <= last; pid++)
            adopt_if_child(proc_usage, pid, own_session);
        return;
    }
    AUTO(closedir) DIR *dir = opendir("/proc");
    for (int lap = 0; dir && lap < (last > after ? 1 : 2); lap++, rewinddir(dir)) {
        for (const struct dirent *entry; (entry = readdir(dir));) {
            pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
            if (lap == 0 ? pid > after : pid > 0 && pid <= last)
                adopt_if_child(proc_usage, pid, own_session);
        }
    }
}

/* False if one has gone, since its time may have passed to a parent that was read before. */
static bool refresh(struct proc_usage *proc_usage)
{
    size_t before = proc_usage->len;
    proc_usage->len = 0;
    for (size_t i = 0; i < before; i++) {
        struct member now;
        if (read_member(proc_usage->members[i].pid, &now) &&
            now.started == proc_usage->members[i].started)
            proc_usage->members[proc_usage->len++] = now;
    }
    return proc_usage->len == before;
}

/* A fork, such as a data loader's worker, shows all of its parent's memory as its own. What is
 * truly so came by its own page faults. The exact figure would take a walk through every page. */
static int64_t own_pages(const struct proc_usage *proc_usage, const struct member *member)
{
    const struct member *parent = member->is_fork ? find(proc_usage, member->parent) : NULL;
    if (!parent)
        return member->pages;
    return MAX(MIN(member->pages, member->faults), member->pages - parent->pages);
}

struct proc_usage_reading proc_usage_read(struct proc_usage *proc_usage, const pid_t *roots,
                                          size_t root_count)
{
    for (size_t i = 0; i < root_count; i++)
        add_root(proc_usage, roots[i]);
    adopt_newcomers(proc_usage);
    for (int i = 0; i < MOST_RECOUNTS && !refresh(proc_usage); i++)
        continue;

    int64_t ticks = 0;
    int64_t pages = 0;
    for (size_t i = 0; i < proc_usage->len; i++) {
        struct member *member = &proc_usage->members[i];
        member->pages = read_anonymous_pages(member->pid);
        ticks += member->ticks;
        pages += own_pages(proc_usage, member);
    }
    return (struct proc_usage_reading){ ticks * SECOND_MS / sysconf(_SC_CLK_TCK),
                                        pages * sysconf(_SC_PAGESIZE) };
}

void proc_usage_free(struct proc_usage *proc_usage)
{
    free(proc_usage->members);
    *proc_usage = (struct proc_usage){ 0 };
}
