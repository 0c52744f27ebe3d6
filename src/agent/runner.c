#include "agent/runner.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "agent/command.h"
#include "agent/container.h"
#include "agent/copier.h"
#include "agent/follower.h"
#include "agent/handback.h"
#include "agent/install.h"
#include "agent/oom.h"
#include "agent/reaper.h"
#include "agent/spare.h"
#include "base/clock.h"
#include "base/fs.h"

#define TIMEOUT_GRACE_MS (10 * SECOND_MS)
#define LEFTOVER_GRACE_MS SECOND_MS
#define FOLLOW_EVERY_MS 250
#define SHARED_LITTER_BYTES MIB

/* A process that outlives its killed wrapper by this long is saving, rather than dying with it. */
#define LINGER_MS 100

static bool is_replica(const struct runner *runner)
{
    return runner->files.assignment->serving.port != 0;
}

static void announce_serving(struct runner *runner, bool serving)
{
    struct message notice = { .type = MESSAGE_READINESS, .readiness.ready = serving };
    struct error gone; /* runner_wait() finds that out. */
    if (is_replica(runner) && channel_send(&runner->post->orders, &notice, &gone) < 0)
        return;
}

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

static int set_up(struct runner *runner, struct error *err)
{
    struct files *files = &runner->files;
    const struct workspace *workspace = &files->workspace;
    if (spare_take(runner->post->spare_checkpoint, workspace->checkpoint, err) < 0 ||
        spare_take(runner->post->spare_output, workspace->output, err) < 0)
        return -1;
    if (write_unless_empty(workspace->params_file, files->assignment->params_text, err) < 0 ||
        write_unless_empty(workspace->items_file, files->assignment->items_text, err) < 0 ||
        python_furnish(&runner->post->python, files->config->work_dir, &files->assignment->env,
                       err) < 0)
        return -1;
    if (install_is_due(files) && install(runner, err) < 0)
        return -1;
    if (files_need_fetching(files) &&
        runner_run_errand(runner, files_fetch, &runner->stopping, err) < 0)
        return -1;
    return checkpoint_start(&files->checkpoint, files->assignment->checkpoint, err);
}

/* A stopped task's machine may have seconds left, too few to begin a large copy again. */
static void end_background_commit(struct runner *runner)
{
    bool worth_waiting = runner->stopping && copier_has_hope(&runner->files);
    while (worth_waiting && runner->errand.pid && clock_steady_ms() < runner->kill_at_ms)
        runner_wait(runner, runner->kill_at_ms);
    copier_finish(&runner->files, &runner->errand);
    runner_reap(runner);
}

static void supervise(struct runner *runner, struct follower *follower)
{
    int64_t timeout_ms = runner->files.assignment->timeout_ms;
    int64_t time_out_at_ms = timeout_ms ? clock_steady_ms() + timeout_ms : NEVER_MS;
    while (!runner->exited && clock_steady_ms() < runner->kill_at_ms) {
        int64_t wake_ms = is_replica(runner) ? NEVER_MS
                                             : copier_tend(&runner->files, &runner->errand,
                                                           runner->post->fds->control);
        if (follower->pattern) {
            follower_poll(follower);
            wake_ms = MIN(wake_ms, clock_steady_ms() + FOLLOW_EVERY_MS);
        }
        runner_wait(runner, MIN(wake_ms, runner->stopping ? runner->kill_at_ms : time_out_at_ms));
        if (!runner->stopping && clock_steady_ms() >= time_out_at_ms)
            runner_stop(runner, OUTCOME_TIMED_OUT, TIMEOUT_GRACE_MS);
    }
    if (runner->errand.under_way)
        end_background_commit(runner);
}

/* A wrapper such as sh dies at SIGTERM while the trainer under it is still saving, so a stopped
 * task keeps its whole grace. What a finished one leaves behind gets a moment to flush. */
static void end_process_tree(struct runner *runner)
{
    if (runner->childless)
        return;
    int64_t began_ms = clock_steady_ms();
    if (!runner->stopping)
        runner->kill_at_ms = MIN(runner->kill_at_ms, began_ms + LEFTOVER_GRACE_MS);
    if (clock_steady_ms() < runner->kill_at_ms)
        reaper_terminate(runner->stopping ? runner->group : 0);
    while (!runner->childless && clock_steady_ms() < runner->kill_at_ms)
        runner_wait(runner, runner->kill_at_ms);
    if (runner->stopping && (!runner->childless || clock_steady_ms() - began_ms >= LINGER_MS))
        runner->cut_short = !runner->childless;
    if (!runner->childless)
        reaper_kill(NULL, 0);
}

static void check_for_oom(struct runner *runner, int64_t kills_before)
{
    struct ending *ending = &runner->ending;
    if (runner->files.config->in_container &&
        oom_claim(runner->files.config->oom, ending, kills_before, container_count_oom_kills())) {
        ending->outcome = OUTCOME_NO_MEMORY;
        ending->code = container_memory_limit();
    }
}

/* A replica's pod is not its agent's to give up. */
static int64_t count_shared_bytes(const struct runner *runner)
{
    return runner->files.config->in_container && !is_replica(runner) ? container_shared_bytes() : 0;
}

static int run_command(struct runner *runner, const char *folder, struct error *err)
{
    const struct assignment *assignment = runner->files.assignment;
    struct follower follower = { 0 };
    if (assignment->argv.len == 0)
        return 0;
    if (*assignment->metric_file)
        follower_start(&follower, assignment->metric_file,
                       runner->post->fds->streams[STREAM_METRIC_FILE]);

    int64_t oom_kills = runner->files.config->in_container ? container_count_oom_kills() : 0;
    int64_t shared_bytes = count_shared_bytes(runner);
    AUTO_FREE char *python_path = python_path_entry(&runner->post->python, &assignment->env);
    int result = command_start(assignment, folder, python_path, runner->post->fds->streams,
                               &runner->group, err);
    if (result == 0) {
        runner->childless = false;
        announce_serving(runner, true);
        supervise(runner, &follower);
        announce_serving(runner, false);
        end_process_tree(runner);
        if (follower.pattern)
            follower_poll(&follower);
        check_for_oom(runner, oom_kills);
        /* A success may leave data there on purpose. After a failure, a new worker is cleaner. */
        if (!runner_has_succeeded(runner) &&
            count_shared_bytes(runner) > shared_bytes + SHARED_LITTER_BYTES)
            result = channel_send(&runner->post->orders,
                                  &(struct message){ .type = MESSAGE_LEAVING }, err);
    }
    follower_free(&follower);
    return result;
}

static void see_through(struct runner *runner)
{
    AUTO_FREE char *folder = files_working_folder(&runner->files);
    struct error err;
    bool ready = set_up(runner, &err) == 0;
    if (runner->stopping)
        return;
    if (ready && chdir(folder) < 0) {
        error_record_errno(&err, errno, "%s", folder);
        runner->ending.outcome = OUTCOME_NO_FOLDER;
        runner->ending.detail = runner_keep_text(runner, &err);
    } else if (ready && run_command(runner, folder, &err) == 0) {
        if (!is_replica(runner))
            handback_run(runner);
    } else {
        runner_fail(runner, &err);
    }
}

static void clean_up(struct files *files)
{
    fs_discard(files->workspace.checkpoint);
    fs_discard(files->workspace.output);
    if (files->assignment->isolate)
        fs_discard(files->workspace.code);
    if (*files->assignment->params_text)
        fs_discard(files->workspace.params_file);
    if (*files->assignment->items_text)
        fs_discard(files->workspace.items_file);
    if (python_wants_wandb(&files->assignment->env))
        unlink(files->workspace.module_log);
    checkpoint_free(&files->checkpoint);
    workspace_free(&files->workspace);
}

static int run_attempt(struct post *post, const struct assignment *assignment, struct error *err)
{
    struct workspace workspace =
        workspace_of(post->config->work_dir, assignment->id.task, assignment->berth);
    struct runner runner = {
        .post = post,
        .files = {
            .config = post->config,
            .assignment = assignment,
            .workspace = workspace,
            .checkpoint = { workspace.checkpoint, .complete = assignment->checkpoint_complete },
            .next_checkpoint_id = checkpoint_id(assignment->id.number, 1),
            .stderr_fd = post->fds->streams[STREAM_STDERR],
        },
        .kill_at_ms = NEVER_MS,
    };

    see_through(&runner);
    clean_up(&runner.files);
    return channel_send(&post->orders,
                        &(struct message){ .type = MESSAGE_ENDING, .ending = runner.ending }, err);
}

void runner_serve(const struct agent_config *config, const struct runner_fds *fds)
{
    reaper_adopt_orphans();

    /* Two readers of one socket, so that an order does not overwrite the assignment. An order that
     * comes between attempts was meant for the last one. */
    struct channel assignments = { .fd = fds->control };
    struct post post = {
        .config = config,
        .fds = fds,
        .orders.fd = fds->control,
        .spare_checkpoint = xasprintf("%s/spare-%d-checkpoint", config->work_dir, (int)getpid()),
        .spare_output = xasprintf("%s/spare-%d-output", config->work_dir, (int)getpid()),
    };
    struct error gone;
    while (channel_receive(&assignments, &gone) == 0)
        if (assignments.message.type == MESSAGE_ASSIGN &&
            run_attempt(&post, &assignments.message.assign, &gone) < 0)
            break;
    free(post.spare_checkpoint);
    free(post.spare_output);
    python_folders_free(&post.python);
    post.orders.fd = -1;
    channel_close(&post.orders);
    channel_close(&assignments);
}
