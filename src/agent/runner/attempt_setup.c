#include "agent/runner/attempt_setup.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "agent/checkpoint/checkpoint_placeholder.h"
#include "agent/checkpoint/checkpoint_restore.h"
#include "agent/install_script.h"
#include "agent/isolation/empty_dir_pool.h"
#include "agent/isolation/private_dir_location.h"
#include "agent/isolation/stale_input_check.h"
#include "agent/runner/artifact_client.h"
#include "agent/runner/config_file.h"
#include "agent/runner/reaper.h"
#include "base/fs.h"

struct runner_context runner_context_new(const struct agent_config *config,
                                         const struct runner_fds *fds,
                                         struct kept_connection *kept_connection)
{
    return (struct runner_context){
        .config = config,
        .fds = fds,
        .agent = connection_of(fds->control),
        .kept_connection = kept_connection,
        .ports = ports_new(),
    };
}

void runner_context_free(struct runner_context *context)
{
    preloader_free(&context->preloader);
    free(context->checkpoint_pool.path);
    free(context->output_pool.path);
    python_folders_free(&context->python);
    private_dir_free(&context->private_dir);
    free(context->private_dir_prefix);
    read_watch_free(&context->reads);
    ports_free(&context->ports);
    connection_close(&context->agent);
}

struct runner runner_new(struct runner_context *context, const struct assignment *assignment)
{
    struct agent_paths workspace =
        agent_paths_of(context->config->work_dir, assignment->id.task, assignment->rank_dir);
    return (struct runner){
        .context = context,
        .files = {
            .config = context->config,
            .assignment = assignment,
            .kept_connection = context->kept_connection,
            .workspace = workspace,
            .module_log = python_log_path(context->config->work_dir, assignment),
            .checkpoint = { .source = { workspace.checkpoint, .complete = assignment->checkpoint_complete } },
            .next_checkpoint_id = checkpoint_id(assignment->id.number, 1),
            .stderr_fd = context->fds->streams[STREAM_STDERR],
            .reads = &context->reads,
        },
        .timeout_ms = assignment->timeout_ms,
        .kill_at_ms = NEVER_MS,
    };
}

static int announce_delay(struct runner *runner, const char *why, struct error *err)
{
    return connection_send(&runner->context->agent,
                           &(struct message){ .type = MESSAGE_DELAY, .delay = why }, err);
}

static int install(struct runner *runner, struct error *err)
{
    if (announce_delay(runner, "a worker is running `install`", err) < 0)
        return -1;
    int result = runner_run_subprocess(runner, install_script_run, &runner->stopping, err);
    reaper_kill(NULL, 0);
    return announce_delay(runner, "", err) < 0 ? -1 : result;
}

static int write_unless_empty(const char *path, const char *text, struct error *err)
{
    return *text ? fs_replace(path, text, strlen(text), err) : 0;
}

/* Files that `prepare` wrote may contain the path of its working folder, so that path is kept as
 * a link to the snapshot. */
static int locate_private_dirs(struct runner *runner, struct error *err)
{
    struct runner_context *context = runner->context;
    const struct attempt_files *files = &runner->files;
    if (!context->private_dir_prefix &&
        private_dir_location_choose(files->config, files->assignment, &context->private_dir_prefix,
                                    &context->private_dirs_on_volume, err) < 0)
        return -1;
    if (!inputs_has(&files->assignment->inputs, INPUT_PREPARED_DIR) ||
        assignment_is_prepare(files->assignment) || context->links_prepared ||
        context->private_dirs_on_volume)
        return 0;
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    AUTO_FREE char *path = xasprintf("%s%d", context->private_dir_prefix, PREPARE_TASK);
    context->links_prepared = symlink(snapshot, path) == 0 || errno == EEXIST;
    return context->links_prepared ? 0 : error_errno(err, errno, "create %s", path);
}

static int open_private_dir(struct runner *runner, struct error *err)
{
    struct runner_context *context = runner->context;
    struct attempt_files *files = &runner->files;
    AUTO_FREE char *snapshot = attempt_files_snapshot_path(files);
    int64_t rank = context->private_dirs_on_volume ? files->assignment->rank : 0;
    AUTO_FREE char *path =
        rank ? xasprintf("%s%s-%" PRId64, context->private_dir_prefix, files->workspace.name, rank)
             : xasprintf("%s%s", context->private_dir_prefix, files->workspace.name);
    if (private_dir_open(&context->private_dir, snapshot, files->assignment, path, err) < 0)
        return -1;
    if (context->private_dirs_on_volume)
        private_dir_mark_on_volume(&context->private_dir);
    files->private_dir = &context->private_dir;
    return 0;
}

static int copy_workdir(struct runner *runner, struct error *err)
{
    struct attempt_files *files = &runner->files;
    if (!pod_snapshot_adopt(&runner->pod_snapshot, files))
        return 0;
    if (pod_snapshot_is_missing(files) &&
        runner_run_subprocess(runner, pod_snapshot_take, &runner->stopping, err) < 0)
        return -1;
    return pod_snapshot_read_linked(&runner->pod_snapshot, files, err);
}

/* Only the checkpoint folder is watched in a chain, where the next item gets nothing else, and
 * for ranks other than 0, which commit nothing. */
static int watch_files(struct attempt_files *files, struct error *err)
{
    const struct assignment *assignment = files->assignment;
    struct commit_source *source = &files->checkpoint.source;
    if (!assignment->is_chain_item && assignment->rank == 0) {
        source->output = files->workspace.output;
        source->private_dir = files->private_dir;
    }
    source->appends = &files->appends;
    files->checkpoint.reads = files->reads;
    if (checkpoint_watch_start(&files->checkpoint,
                               inputs_folder(&assignment->inputs, INPUT_CHECKPOINT_DIR).number,
                               err) < 0)
        return -1;
    checkpoint_restore_watch(files);
    stale_input_check_start(files);
    return 0;
}

int attempt_setup_files(struct runner *runner, struct error *err)
{
    struct attempt_files *files = &runner->files;
    const struct assignment *assignment = files->assignment;
    const struct agent_paths *workspace = &files->workspace;
    if (dir_pool_take(&runner->context->checkpoint_pool, workspace->checkpoint, err) < 0 ||
        dir_pool_take(&runner->context->output_pool, workspace->output, err) < 0)
        return -1;
    python_discard_log(runner->files.module_log);
    if (write_unless_empty(workspace->params_file, assignment->params_text, err) < 0 ||
        write_unless_empty(workspace->items_file, assignment->items_text, err) < 0 ||
        python_write_modules(&runner->context->python, files->config->work_dir, assignment, err) <
            0)
        return -1;
    if (install_script_is_due(files) && install(runner, err) < 0)
        return -1;
    if (copy_workdir(runner, err) < 0)
        return -1;
    assignment = files->assignment;
    if (artifact_client_needs_fetch(files) &&
        runner_run_subprocess(runner, artifact_client_fetch, &runner->stopping, err) < 0)
        return -1;
    if (((assignment->snapshot || assignment->isolate) && locate_private_dirs(runner, err) < 0) ||
        (assignment->isolate && open_private_dir(runner, err) < 0))
        return -1;
    if (inputs_has(&assignment->inputs, INPUT_CHECKPOINT_DIR) &&
        runner_run_subprocess(runner, checkpoint_restore_unpack, &runner->stopping, err) < 0)
        return -1;
    if (config_file_write(files, err) < 0)
        return -1;
    metric_files_prepare(files, runner->context->fds->streams[STREAM_METRIC_FILE]);
    return watch_files(files, err);
}

struct assignment attempt_setup_fill_in(const struct attempt_files *files, struct strlist *argv,
                                        struct strlist *env)
{
    struct assignment filled = *files->assignment;
    checkpoint_placeholder_fill(&filled, files->workspace.checkpoint, argv);
    strlist_add_all(env, &filled.env);
    config_file_fill_in(files, argv);
    config_file_fill_in(files, env);
    filled.argv = *argv;
    filled.env = *env;
    return filled;
}

/* A task that works in place keeps an inherited MASTER_PORT, on which another launcher may be
 * waiting. torchrun reads only PET_MASTER_PORT. */
static void add_master_port(struct runner *runner, struct strlist *variables)
{
    const struct assignment *assignment = runner->files.assignment;
    if (assignment->serving.port || strlist_getenv(&assignment->env, "MASTER_PORT") ||
        (!assignment->isolate && getenv("MASTER_PORT")))
        return;
    int port = ports_renew(&runner->context->ports, clock_steady_ms());
    strlist_addf(variables, "MASTER_PORT=%d", port);
    if (!strlist_getenv(&assignment->env, "PET_MASTER_PORT"))
        strlist_addf(variables, "PET_MASTER_PORT=%d", port);
}

static bool is_set(const struct assignment *assignment, const char *name)
{
    return strlist_getenv(&assignment->env, name) || getenv(name);
}

/* Without these, uv would install the project from each task's directory into the shared
 * environment. And git would read every copied file to see whether it has changed, which looks
 * like the use of a leftover. */
static void add_variables_for_links(const struct attempt_files *files, struct strlist *variables)
{
    const struct tree_entry *environment = tree_find(&files->private_dir->baseline, ".venv");
    if (environment && environment->target && !is_set(files->assignment, "UV_NO_SYNC"))
        strlist_add(variables, "UV_NO_SYNC=1");
    if (!tree_find(&files->private_dir->baseline, ".git") ||
        is_set(files->assignment, "GIT_CONFIG_COUNT"))
        return;
    static const char *const git[] = {
        "GIT_CONFIG_COUNT=2",         "GIT_CONFIG_KEY_0=core.checkStat",
        "GIT_CONFIG_VALUE_0=minimal", "GIT_CONFIG_KEY_1=core.trustCtime",
        "GIT_CONFIG_VALUE_1=false",   "GIT_OPTIONAL_LOCKS=0",
    };
    for (size_t i = 0; i < ARRAY_LEN(git); i++)
        strlist_add(variables, git[i]);
}

void attempt_setup_variables(struct runner *runner, struct strlist *variables)
{
    const struct attempt_files *files = &runner->files;
    const char *folder = files->assignment->folder;
    strlist_push(variables, python_path_entry(&runner->context->python, files->assignment));
    if (files->module_log)
        strlist_addf(variables, MODULES_LOG_VARIABLE "=%s", files->module_log);
    add_master_port(runner, variables);
    if (!files->private_dir)
        return;
    strlist_addf(variables, "_DROVER_ORIGINAL=%s", *folder ? folder : files->private_dir->source);
    strlist_addf(variables, "_DROVER_PRIVATE=%s", files->private_dir->path);
    strlist_addf(variables, "_DROVER_SIBLINGS=%s", runner->context->private_dir_prefix);
    add_variables_for_links(files, variables);
}

void attempt_setup_clean_up(struct runner *runner)
{
    struct attempt_files *files = &runner->files;
    append_watch_free(&files->appends);
    dir_pool_give_back(&runner->context->checkpoint_pool, files->workspace.checkpoint);
    dir_pool_give_back(&runner->context->output_pool, files->workspace.output);
    read_watch_clear(files->reads);
    preexisting_files_free(&files->old_files);
    private_dir_close(&runner->context->private_dir);
    config_file_discard(files);
    if (*files->assignment->params_text)
        fs_discard(files->workspace.params_file);
    if (*files->assignment->items_text)
        fs_discard(files->workspace.items_file);
    python_discard_log(files->module_log);
    metric_files_free(&files->metrics);
    free(files->module_log);
    free(files->candidates);
    tree_free(&files->restored);
    tree_free(&runner->at_signal.seen);
    checkpoint_watch_free(&files->checkpoint);
    agent_paths_free(&files->workspace);
    pod_snapshot_free(&runner->pod_snapshot);
}

void attempt_setup_park(struct runner_context *context)
{
    AUTO_FREE char *checkpoint = xasprintf("%s/checkpoint-", context->config->work_dir);
    AUTO_FREE char *output = xasprintf("%s/output-", context->config->work_dir);
    dir_pool_park(&context->checkpoint_pool, checkpoint);
    dir_pool_park(&context->output_pool, output);
    dir_pool_park(&context->private_dir.pool, context->private_dir_prefix);
}
