#include "agent/runner/attempt_setup.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "agent/checkpoint/checkpoint_restore.h"
#include "agent/install.h"
#include "agent/isolation/dir_pool.h"
#include "agent/isolation/private_dir_location.h"
#include "agent/isolation/snapshot_check.h"
#include "agent/runner/config_file.h"
#include "agent/runner/reaper.h"
#include "base/fs.h"

static int announce_delay(struct runner *runner, const char *why, struct error *err)
{
    return channel_send(&runner->post->orders,
                        &(struct message){ .type = MESSAGE_DELAY, .delay = why }, err);
}

static int install(struct runner *runner, struct error *err)
{
    if (announce_delay(runner, "a worker is running `install`", err) < 0)
        return -1;
    int result = runner_run_errand(runner, install_run, &runner->stopping, err);
    reaper_kill(NULL, 0);
    return announce_delay(runner, "", err) < 0 ? -1 : result;
}

static int write_unless_empty(const char *path, const char *text, struct error *err)
{
    return *text ? fs_replace(path, text, strlen(text), err) : 0;
}

/* What `prepare` wrote may name its working folder, so that path goes on leading to those files. */
static int find_view_place(struct runner *runner, struct error *err)
{
    struct post *post = runner->post;
    const struct files *files = &runner->files;
    if (!post->view_prefix &&
        view_place_choose(files->config, files->assignment, &post->view_prefix,
                          &post->views_are_on_volume, err) < 0)
        return -1;
    if (!files->assignment->prepared || files->assignment->id.task == PREPARE_TASK ||
        post->links_prepared || post->views_are_on_volume)
        return 0;
    AUTO_FREE char *snapshot = files_snapshot_path(files);
    AUTO_FREE char *path = xasprintf("%s%d", post->view_prefix, PREPARE_TASK);
    post->links_prepared = symlink(snapshot, path) == 0 || errno == EEXIST;
    return post->links_prepared ? 0 : error_errno(err, errno, "create %s", path);
}

static int open_view(struct runner *runner, struct error *err)
{
    struct post *post = runner->post;
    struct files *files = &runner->files;
    AUTO_FREE char *snapshot = files_snapshot_path(files);
    int64_t rank = post->views_are_on_volume ? files->assignment->rank : 0;
    AUTO_FREE char *path =
        rank ? xasprintf("%s%s-%" PRId64, post->view_prefix, files->workspace.name, rank)
             : xasprintf("%s%s", post->view_prefix, files->workspace.name);
    if (view_open(&post->view, snapshot, files->assignment, path, err) < 0)
        return -1;
    if (post->views_are_on_volume)
        view_mark_on_volume(&post->view);
    files->view = &post->view;
    return 0;
}

static int copy_workdir(struct runner *runner, struct error *err)
{
    struct files *files = &runner->files;
    if (!workdir_adopt(&runner->workdir, files))
        return 0;
    if (workdir_lacks_snapshot(files) &&
        runner_run_errand(runner, workdir_take_snapshot, &runner->stopping, err) < 0)
        return -1;
    return workdir_read_linked(&runner->workdir, files, err);
}

/* In a chain the next item gets the checkpoint alone, and other ranks commit nothing. */
static int watch_files(struct files *files, struct error *err)
{
    const struct assignment *assignment = files->assignment;
    struct save_source *source = &files->checkpoint.source;
    if (!assignment->chained && assignment->rank == 0) {
        source->output = files->workspace.output;
        source->view = files->view;
    }
    source->appends = &files->appends;
    if (checkpoint_start(&files->checkpoint, assignment->checkpoint, err) < 0)
        return -1;
    restore_watch(files);
    folder_check_start(files);
    return 0;
}

int set_up_files(struct runner *runner, struct error *err)
{
    struct files *files = &runner->files;
    const struct assignment *assignment = files->assignment;
    const struct workspace *workspace = &files->workspace;
    if (spare_take(&runner->post->spare_checkpoint, workspace->checkpoint, err) < 0 ||
        spare_take(&runner->post->spare_output, workspace->output, err) < 0)
        return -1;
    python_discard_log(assignment);
    if (write_unless_empty(workspace->params_file, assignment->params_text, err) < 0 ||
        write_unless_empty(workspace->items_file, assignment->items_text, err) < 0 ||
        python_furnish(&runner->post->python, files->config->work_dir, assignment, err) < 0)
        return -1;
    if (install_is_due(files) && install(runner, err) < 0)
        return -1;
    if (copy_workdir(runner, err) < 0)
        return -1;
    assignment = files->assignment;
    if (files_need_fetching(files) &&
        runner_run_errand(runner, files_fetch, &runner->stopping, err) < 0)
        return -1;
    if (((assignment->snapshot || assignment->isolate) && find_view_place(runner, err) < 0) ||
        (assignment->isolate && open_view(runner, err) < 0))
        return -1;
    if (assignment->checkpoint &&
        runner_run_errand(runner, restore_unpack, &runner->stopping, err) < 0)
        return -1;
    if (config_file_write(files, err) < 0)
        return -1;
    metric_files_prepare(files, runner->post->fds->streams[STREAM_METRIC_FILE]);
    return watch_files(files, err);
}

/* The shell's own port is left to a task that works in place, which another launcher may be waiting
 * for. torchrun reads only the second name. */
static void add_master_port(struct runner *runner, struct strlist *variables)
{
    const struct assignment *assignment = runner->files.assignment;
    if (assignment->serving.port || strlist_getenv(&assignment->env, "MASTER_PORT") ||
        (!assignment->isolate && getenv("MASTER_PORT")))
        return;
    int port = ports_renew(&runner->post->ports, clock_steady_ms());
    strlist_addf(variables, "MASTER_PORT=%d", port);
    if (!strlist_getenv(&assignment->env, "PET_MASTER_PORT"))
        strlist_addf(variables, "PET_MASTER_PORT=%d", port);
}

static bool is_set(const struct assignment *assignment, const char *name)
{
    return strlist_getenv(&assignment->env, name) || getenv(name);
}

/* uv would install the project from each task's folder into the one environment. git would read
 * every file of a copy to see whether it has changed, which looks like the use of a leftover. */
static void add_variables_for_links(const struct files *files, struct strlist *variables)
{
    const struct tree_entry *environment = tree_find(&files->view->baseline, ".venv");
    if (environment && environment->target && !is_set(files->assignment, "UV_NO_SYNC"))
        strlist_add(variables, "UV_NO_SYNC=1");
    if (!tree_find(&files->view->baseline, ".git") || is_set(files->assignment, "GIT_CONFIG_COUNT"))
        return;
    static const char *const git[] = {
        "GIT_CONFIG_COUNT=2",         "GIT_CONFIG_KEY_0=core.checkStat",
        "GIT_CONFIG_VALUE_0=minimal", "GIT_CONFIG_KEY_1=core.trustCtime",
        "GIT_CONFIG_VALUE_1=false",   "GIT_OPTIONAL_LOCKS=0",
    };
    for (size_t i = 0; i < ARRAY_LEN(git); i++)
        strlist_add(variables, git[i]);
}

void set_up_variables(struct runner *runner, struct strlist *variables)
{
    const struct files *files = &runner->files;
    const char *folder = files->assignment->folder;
    strlist_push(variables, python_path_entry(&runner->post->python, files->assignment));
    add_master_port(runner, variables);
    if (!files->view)
        return;
    strlist_addf(variables, "_DROVER_ORIGINAL=%s", *folder ? folder : files->view->source);
    strlist_addf(variables, "_DROVER_PRIVATE=%s", files->view->path);
    strlist_addf(variables, "_DROVER_SIBLINGS=%s", runner->post->view_prefix);
    add_variables_for_links(files, variables);
}

void set_up_undo(struct runner *runner)
{
    struct files *files = &runner->files;
    appends_free(&files->appends);
    spare_give_back(&runner->post->spare_checkpoint, files->workspace.checkpoint);
    spare_give_back(&runner->post->spare_output, files->workspace.output);
    reads_clear(files->reads);
    old_files_free(&files->old_files);
    view_close(&runner->post->view);
    config_file_discard(files);
    if (*files->assignment->params_text)
        fs_discard(files->workspace.params_file);
    if (*files->assignment->items_text)
        fs_discard(files->workspace.items_file);
    python_discard_log(files->assignment);
    metric_files_free(&files->metrics);
    free(files->candidates);
    tree_free(&files->restored);
    tree_free(&runner->at_signal.seen);
    checkpoint_free(&files->checkpoint);
    workspace_free(&files->workspace);
    workdir_free(&runner->workdir);
}

void set_up_park(struct post *post)
{
    AUTO_FREE char *checkpoint = xasprintf("%s/checkpoint-", post->config->work_dir);
    AUTO_FREE char *output = xasprintf("%s/output-", post->config->work_dir);
    spare_park(&post->spare_checkpoint, checkpoint);
    spare_park(&post->spare_output, output);
    spare_park(&post->view.spare, post->view_prefix);
}
