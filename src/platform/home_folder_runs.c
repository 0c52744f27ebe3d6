#include "platform/home_folder_runs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/procfs.h"
#include "base/self_exe.h"
#include "base/spawn.h"
#include "base/text.h"
#include "home/home.h"
#include "platform/coordinator_process.h"
#include "store/corruption.h"
#include "store/run_paths.h"
#include "term/terminal.h"
#include "wire/agent_paths.h"

#define START_MS MINUTE_MS
#define RETRY_MS (20 * SECOND_MS)

/* The coordinator checks the run against this machine, and gets all that it needs in the call. */
static int provision_nothing(struct run_handle *handle, const struct spec *spec, struct error *err)
{
    (void)handle;
    (void)spec;
    (void)err;
    return 0;
}

static void process_add_environment(const struct run_handle *handle, struct strlist *environment)
{
    (void)handle;
    strlist_add_environ(environment);
}

static int start_coordinator(const struct run_handle *handle, struct connection *connection,
                             struct error *err)
{
    AUTO_FD int coordinator_fd = -1;
    if (connection_open_pair(connection, &coordinator_fd, err) < 0)
        return -1;
    AUTO_FD int log = open(handle->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover");
    strlist_add(&argv, coordinator_process_mode.name);
    strlist_add(&argv, handle->dir);

    pid_t pid;
    if (spawn_start(
            &(struct spawn){ self_command(), &argv, NULL, -1, log, &coordinator_fd, .pass_len = 1 },
            &pid, err) < 0)
        return -1;
    fd_close(&coordinator_fd);
    connection_set_timeout(connection, START_MS);
    int result = connection_expect(connection, MESSAGE_REPLY, err);

    /* The process that was started has forked the coordinator and exited, unless it is frozen. */
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return result;
}

static int process_connect(struct run_handle *handle, struct connection *connection,
                           struct error *err)
{
    AUTO_FREE char *path = run_paths_path(handle->dir, RUN_PATHS_CONTROL);
    if (connection_connect(connection, path, err) == 0)
        return 0;
    if (access(handle->dir, F_OK) < 0)
        return error_set(err, ERR_NOT_FOUND, "%s has been removed", handle->name);
    if (handle->never_starts_coordinator)
        return error_set(err, ERR_SYSTEM, "its coordinator is not running; see `drover status %s`",
                         handle->name);
    return start_coordinator(handle, connection, err);
}

/* The process may have another path to the same folder, and a loader's arguments may come first. */
static bool is_coordinator_of(pid_t pid, const struct stat *folder)
{
    AUTO(strlist_free) struct strlist words = { 0 };
    struct stat named;
    proc_read_arguments(pid, &words);
    return words.len > 2 && text_equal(words.items[words.len - 2], coordinator_process_mode.name) &&
           stat(words.items[words.len - 1], &named) == 0 && named.st_dev == folder->st_dev &&
           named.st_ino == folder->st_ino;
}

/* There may be several, since new coordinators start before they try to take the lock. */
static struct proc_table mark_coordinators(const struct run_handle *handle)
{
    struct proc_table table = proc_table_read();
    struct stat folder;
    bool exists = stat(handle->dir, &folder) == 0;
    for (size_t i = 0; i < table.len && exists; i++)
        table.procs[i].marked = is_coordinator_of(table.procs[i].pid, &folder);
    return table;
}

static pid_t process_find_coordinator(struct run_handle *handle)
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

static int process_kill_coordinator(struct run_handle *handle, struct error *err)
{
    AUTO(proc_table_free) struct proc_table table = mark_coordinators(handle);
    if (proc_table_signal(&table, SIGKILL) > 0)
        return 0;
    return error_set(err, ERR_TRANSIENT,
                     "its process is another user's, or in another container; kill it there");
}

static void process_add_replacement_advice(const struct run_handle *handle, pid_t pid,
                                           struct buf *out)
{
    if (pid)
        buf_addf(out, "`kill -KILL %d`", (int)pid);
    else
        buf_adds(out, "Killing its process");
    buf_addf(out, " and then `drover attach %s` put a new one in its place", handle->name);
}

static int process_read_stored_status(struct run_handle *handle, json_t **out, struct error *err)
{
    (void)err;
    AUTO_FREE char *path = run_paths_path(handle->dir, RUN_PATHS_STATUS);
    struct error damage;
    *out = json_load_file(path, 0, NULL);
    if (*out && corruption_check(handle->dir, &damage) < 0)
        json_object_set_new(*out, "damage", json_text(damage.message));
    return 0;
}

/* A missing parent is an error, because it means that the volume is not mounted. */
static int remove_artifact_dir(const char *artifact_dir, struct error *err)
{
    AUTO_FREE char *parent =
        xstrndup(artifact_dir, (size_t)(strrchr(artifact_dir, '/') - artifact_dir));
    if (access(parent, F_OK) < 0)
        return error_errno(err, errno, "find %s", parent);
    return fs_remove(artifact_dir, err);
}

static int process_remove(struct run_handle *handle, struct error *err)
{
    AUTO_FREE char *link = run_paths_path(handle->dir, RUN_PATHS_ARTIFACT_ROOT);
    char artifact_dir[PATH_MAX] = "";
    bool has_artifact_dir =
        readlink(link, artifact_dir, sizeof(artifact_dir) - 1) > 0 && artifact_dir[0] == '/';
    AUTO_FREE char *work_dir = run_paths_path(handle->dir, RUN_PATHS_WORK);
    agent_paths_discard(work_dir);
    if (home_remove(handle->dir, err) < 0)
        return -1;
    if (has_artifact_dir && remove_artifact_dir(artifact_dir, err) < 0)
        terminal_print_notice(STYLE_YELLOW, "warning: ", "%s may be left, for you to delete: %s",
                              artifact_dir, err->message);
    return 0;
}

static void process_free(struct run_handle *handle)
{
    free(handle);
}

static const struct run_handle_ops process_ops = {
    .provision = provision_nothing,
    .refresh = provision_nothing,
    .add_environment = process_add_environment,
    .connect = process_connect,
    .find_coordinator = process_find_coordinator,
    .kill_coordinator = process_kill_coordinator,
    .add_replacement_advice = process_add_replacement_advice,
    .read_stored_status = process_read_stored_status,
    .remove = process_remove,
    .free = process_free,
};

static int open_run(const char *name, const char *dir, struct run_handle **out, struct error *err)
{
    (void)err;
    struct run_handle *handle = xmalloc(sizeof(*handle));
    *handle = run_handle_new(&process_ops, name, dir);
    handle->log = run_paths_path(dir, RUN_PATHS_LOG);
    handle->retry_ms = RETRY_MS;
    handle->holds_local_files = true;
    *out = handle;
    return 0;
}

static int reserve_run(const struct spec *spec, const struct new_run *run, struct run_handle **out,
                       struct error *err)
{
    (void)spec;
    AUTO(reserved_run_free) struct reserved_run reserved = { 0 };
    if (run_names_reserve(run, &(struct run_names){ 0 }, &reserved, err) < 0)
        return -1;
    return open_run(reserved.name, reserved.dir, out, err);
}

const struct run_locator home_folder_runs = { .reserve = reserve_run, .open = open_run };
