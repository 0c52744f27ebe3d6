#include "platform/process_runs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/self_exe.h"
#include "base/spawn.h"
#include "home/home.h"
#include "platform/local/coordinator_process.h"
#include "store/corruption.h"
#include "store/run_paths.h"
#include "term/terminal.h"
#include "wire/agent_paths.h"

#define START_MS MINUTE_MS
#define RETRY_MS (20 * SECOND_MS)

/* The coordinator checks the run against this machine, and gets all that it needs in the call. */
static int need_nothing(struct run_handle *handle, const struct spec *spec, struct error *err)
{
    (void)handle;
    (void)spec;
    (void)err;
    return 0;
}

static void local_add_environment(const struct run_handle *handle, struct strlist *environment)
{
    (void)handle;
    strlist_add_environ(environment);
}

static int start_coordinator(const struct run_handle *handle, struct connection *connection,
                             struct error *err)
{
    AUTO_FD int theirs = -1;
    if (connection_open_pair(connection, &theirs, err) < 0)
        return -1;
    AUTO_FD int log = open(handle->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover");
    strlist_add(&argv, LOCAL_COORDINATOR_MODE);
    strlist_add(&argv, handle->dir);

    signal(SIGCHLD, SIG_IGN); /* so that a coordinator that dies leaves no zombie */
    pid_t pid;
    if (spawn_start(&(struct spawn){ self_command(), &argv, NULL, -1, log, &theirs, .pass_len = 1 },
                    &pid, err) < 0)
        return -1;
    fd_close(&theirs);
    connection_set_timeout(connection, START_MS);
    return connection_expect(connection, MESSAGE_REPLY, err);
}

static int local_connect(struct run_handle *handle, struct connection *connection,
                         struct error *err)
{
    AUTO_FREE char *path = run_paths_path(handle->dir, RUN_PATHS_CONTROL);
    if (connection_connect(connection, path, err) == 0)
        return 0;
    if (access(handle->dir, F_OK) < 0)
        return error_set(err, ERR_NOT_FOUND, "%s has been removed", handle->name);
    if (handle->lets_rest)
        return error_set(err, ERR_SYSTEM, "its coordinator is not running; see `drover status %s`",
                         handle->name);
    return start_coordinator(handle, connection, err);
}

static int local_read_summary(struct run_handle *handle, json_t **out, struct error *err)
{
    (void)err;
    AUTO_FREE char *path = run_paths_path(handle->dir, RUN_PATHS_SUMMARY);
    struct error damage;
    *out = json_load_file(path, 0, NULL);
    if (*out && corruption_check(handle->dir, &damage) < 0)
        json_object_set_new(*out, "damage", json_text(damage.message));
    return 0;
}

/* Its volume may not be mounted just now. */
static int remove_shelf(const char *shelf, struct error *err)
{
    AUTO_FREE char *parent = xstrndup(shelf, (size_t)(strrchr(shelf, '/') - shelf));
    if (access(parent, F_OK) < 0)
        return error_errno(err, errno, "find %s", parent);
    return fs_remove(shelf, err);
}

static int local_remove(struct run_handle *handle, struct error *err)
{
    AUTO_FREE char *link = run_paths_path(handle->dir, RUN_PATHS_ARTIFACT_ROOT);
    char shelf[PATH_MAX] = "";
    bool has_shelf = readlink(link, shelf, sizeof(shelf) - 1) > 0 && shelf[0] == '/';
    AUTO_FREE char *work_dir = run_paths_path(handle->dir, RUN_PATHS_WORK);
    agent_paths_discard(work_dir);
    if (home_remove(handle->dir, err) < 0)
        return -1;
    if (has_shelf && remove_shelf(shelf, err) < 0)
        terminal_say(STYLE_YELLOW, "warning: ", "%s may be left, for you to delete: %s", shelf,
                     err->message);
    return 0;
}

static void local_free(struct run_handle *handle)
{
    free(handle);
}

static const struct run_handle_ops local_ops = {
    .establish = need_nothing,
    .refresh = need_nothing,
    .add_environment = local_add_environment,
    .connect = local_connect,
    .find_coordinator = local_find_coordinator,
    .kill_coordinator = local_kill_coordinator,
    .add_replacement_advice = local_add_replacement_advice,
    .read_summary = local_read_summary,
    .remove = local_remove,
    .free = local_free,
};

struct run_handle *local_site_new(const char *name, const char *dir)
{
    struct run_handle *handle = xmalloc(sizeof(*handle));
    *handle = run_handle_new(&local_ops, name, dir);
    handle->log = run_paths_path(dir, RUN_PATHS_LOG);
    handle->retry_ms = RETRY_MS;
    handle->is_near = true;
    return handle;
}

int local_site_claim(const struct new_run *run, struct run_handle **out, struct error *err)
{
    AUTO(claim_free) struct claim claim = { 0 };
    if (run_names_claim(run, &(struct run_names){ 0 }, &claim, err) < 0)
        return -1;
    *out = local_site_new(claim.name, claim.dir);
    return 0;
}
