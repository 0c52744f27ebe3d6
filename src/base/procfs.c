#include "base/procfs.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/text.h"

static bool read_proc_file(pid_t pid, const char *name, struct buf *out)
{
    struct error ignored;
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", (int)pid, name);
    return fs_read(path, 8 * MIB, out, &ignored) == 0;
}

static bool read_proc(pid_t pid, struct proc *out)
{
    AUTO(buf_free) struct buf stat = { 0 };
    if (!read_proc_file(pid, "stat", &stat))
        return false;
    /* "PID (NAME) STATE PARENT GROUP ...", where NAME may hold anything. */
    char *field = strrchr(buf_str(&stat), ')');
    if (!field || strlen(field) < sizeof(") S "))
        return false;
    *out = (struct proc){ .pid = pid };
    out->parent = (pid_t)strtol(field + strlen(") S "), &field, 10);
    out->group = (pid_t)strtol(field, NULL, 10);
    return true;
}

static int compare_pids(const void *a, const void *b)
{
    return ((const struct proc *)a)->pid - ((const struct proc *)b)->pid;
}

struct proc_table proc_table_read(void)
{
    struct proc_table table = { 0 };
    AUTO(closedir) DIR *dir = opendir("/proc");
    for (const struct dirent *entry; dir && (entry = readdir(dir));) {
        int64_t pid;
        struct proc proc;
        if (number_parse_int(entry->d_name, &pid) && read_proc((pid_t)pid, &proc))
            PUSH(table.procs, table.len, proc);
    }
    if (table.len > 1)
        qsort(table.procs, table.len, sizeof(struct proc), compare_pids);
    return table;
}

void proc_table_mark_descendants(struct proc_table *table)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < table->len; i++) {
            struct proc *proc = &table->procs[i];
            const struct proc *parent = bsearch(&(struct proc){ .pid = proc->parent }, table->procs,
                                                table->len, sizeof(*proc), compare_pids);
            if (!proc->marked && parent && parent->marked)
                grew = proc->marked = true;
        }
    }
}

size_t proc_table_signal(const struct proc_table *table, int signal)
{
    size_t count = 0;
    for (size_t i = 0; i < table->len; i++)
        count += table->procs[i].marked && kill(table->procs[i].pid, signal) == 0;
    return count;
}

void proc_table_free(struct proc_table *table)
{
    free(table->procs);
    *table = (struct proc_table){ 0 };
}

bool proc_has_variable(pid_t pid, const char *entry)
{
    AUTO(buf_free) struct buf variables = { 0 };
    if (!read_proc_file(pid, "environ", &variables))
        return false;
    for (size_t at = 0; at < variables.len; at += strlen(variables.data + at) + 1)
        if (text_equal(variables.data + at, entry))
            return true;
    return false;
}

void proc_read_arguments(pid_t pid, struct strlist *arguments)
{
    AUTO(buf_free) struct buf line = { 0 };
    if (!read_proc_file(pid, "cmdline", &line))
        return;
    for (size_t at = 0; at < line.len; at += strlen(line.data + at) + 1)
        strlist_add(arguments, line.data + at);
}

pid_t *proc_list_children(pid_t pid, size_t *count)
{
    AUTO_FREE char *name = xasprintf("task/%d/children", (int)pid);
    AUTO(buf_free) struct buf text = { 0 };
    pid_t *children = NULL;
    *count = 0;
    if (!read_proc_file(pid, name, &text) || text.len == 0)
        return NULL;
    char *rest = text.data;
    for (long child; (child = strtol(rest, &rest, 10)) > 0;)
        PUSH(children, *count, (pid_t)child);
    return children;
}

static const char *find_field(const struct buf *status, const char *label)
{
    const char *found = strstr(buf_str(status), label);
    return found ? found + strlen(label) : "";
}

static enum proc_state state_for(char letter)
{
    switch (letter) {
    case 'R':
        return PROC_RUNNING;
    case 'S':
        return PROC_SLEEPING;
    case 'D':
        return PROC_BLOCKED;
    case 'T':
    case 't':
        return PROC_STOPPED;
    default:
        return PROC_GONE;
    }
}

struct proc_activity proc_read_activity(pid_t pid)
{
    struct proc_activity activity = { .state = PROC_GONE };
    AUTO(buf_free) struct buf status = { 0 };
    if (!read_proc_file(pid, "status", &status))
        return activity;
    const char *name = find_field(&status, "Name:\t");
    snprintf(activity.name, sizeof(activity.name), "%.*s", (int)strcspn(name, "\n"), name);
    activity.state = state_for(*find_field(&status, "\nState:\t"));
    activity.switches = strtoll(find_field(&status, "\nvoluntary_ctxt_switches:"), NULL, 10) +
                        strtoll(find_field(&status, "\nnonvoluntary_ctxt_switches:"), NULL, 10);
    return activity;
}

int proc_shell_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                  : SHELL_SIGNAL_BASE + WTERMSIG(wait_status);
}

const char *proc_signal_name(int signal)
{
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGUSR1] = "SIGUSR1", [SIGSEGV] = "SIGSEGV", [SIGUSR2] = "SIGUSR2",
        [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM", [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU",
        [SIGXFSZ] = "SIGXFSZ", [SIGSYS] = "SIGSYS",
    };
    bool known = signal > 0 && (size_t)signal < ARRAY_LEN(names) && names[signal];
    return known ? names[signal] : "a signal";
}

static void exit_now(int number)
{
    (void)number;
    _exit(0);
}

void proc_exit_on_sigterm(void)
{
    signal(SIGTERM, exit_now);
}
