#include "platform/local/coordinator_process.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/procfs.h"
#include "base/text.h"
#include "platform/process_runs.h"

/* The folder may be spelt otherwise there, and a loader's arguments may come first. */
static bool is_coordinator_of(pid_t pid, const struct stat *folder)
{
    AUTO(strlist_free) struct strlist words = { 0 };
    struct stat named;
    proc_read_arguments(pid, &words);
    return words.len > 2 && text_equal(words.items[words.len - 2], LOCAL_COORDINATOR_MODE) &&
           stat(words.items[words.len - 1], &named) == 0 && named.st_dev == folder->st_dev &&
           named.st_ino == folder->st_ino;
}

/* There are several while some try for the lock that one holds. */
static struct proc_table mark_coordinators(const struct run_handle *handle)
{
    struct proc_table table = proc_table_read();
    struct stat folder;
    bool exists = stat(handle->dir, &folder) == 0;
    for (size_t i = 0; i < table.len && exists; i++)
        table.procs[i].marked = is_coordinator_of(table.procs[i].pid, &folder);
    return table;
}

pid_t local_find_coordinator(struct run_handle *handle)
{
    AUTO(proc_table_free) struct proc_table table = mark_coordinators(handle);
    pid_t found = 0;
    for (size_t i = 0; i < table.len; i++) {
        pid_t pid = table.procs[i].pid;
        if (table.procs[i].marked && (!found || proc_read_activity(pid).state == PROC_STOPPED))
            found = pid;
    }
    return found;
}

int local_kill_coordinator(struct run_handle *handle, struct error *err)
{
    AUTO(proc_table_free) struct proc_table table = mark_coordinators(handle);
    if (proc_table_signal(&table, SIGKILL) > 0)
        return 0;
    return error_set(err, ERR_TRANSIENT,
                     "its process is another user's, or in another container; kill it there");
}

void local_add_replacement_advice(const struct run_handle *handle, pid_t pid, struct buf *out)
{
    if (pid)
        buf_addf(out, "`kill -KILL %d`", (int)pid);
    else
        buf_adds(out, "Killing its process");
    buf_addf(out, " and then `drover attach %s` put a new one in its place", handle->name);
}
