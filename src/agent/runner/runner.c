#include "agent/runner/runner.h"

#include <errno.h>
#include <unistd.h>

#include "agent/checkpoint/checkpoint_upload.h"
#include "agent/container_env_memory.h"
#include "agent/isolation/editable_install.h"
#include "agent/isolation/stale_input_check.h"
#include "agent/preload/preloaded_start.h"
#include "agent/runner/attempt_setup.h"
#include "agent/runner/leftover_writers.h"
#include "agent/runner/reaper.h"
#include "agent/runner/task_spawn.h"
#include "agent/runner/upload_results.h"
#include "agent/usage/cpu_throttle.h"
#include "agent/usage/oom.h"
#include "base/clock.h"
#include "base/fs.h"

#define TIMEOUT_GRACE_MS (10 * SECOND_MS)
#define LEFTOVER_GRACE_MS SECOND_MS
#define TERMINATE_RETRY_MS 50
#define CHECK_COST_SHARE 20 /* checking linked files may take at most 1/N of the time */
#define MIN_PIP_INSTALL_MS 100
#define PARK_AFTER_MS 5
#define MAX_LEAKED_SHM_BYTES MIB

/* A process that outlives its killed wrapper by this long is assumed to be saving, rather than
 * dying with it. */
#define LINGER_MS 100

static bool is_replica(const struct runner *runner)
{
    return runner->files.assignment->serving.port != 0;
}

/* The frame has no field for this, but every rank of a gang gets NODE_RANK. */
static bool is_in_gang(const struct runner *runner)
{
    return strlist_getenv(&runner->files.assignment->env, "NODE_RANK") != NULL;
}

static void announce_serving(struct runner *runner, bool serving)
{
    struct message notice = { .type = MESSAGE_READINESS, .readiness.ready = serving };
    struct error gone; /* runner_wait() detects that the agent is gone. */
    if (is_replica(runner) && connection_send(&runner->context->agent, &notice, &gone) < 0)
        return;
}

/* Lets the upload finish if it can. A stopped task's machine may have only seconds left, too few
 * to start a large upload again. */
static void end_background_commit(struct runner *runner)
{
    bool worth_waiting = runner->stopping && checkpoint_upload_is_valid(&runner->files);
    while (worth_waiting && runner->subprocess.pid && clock_steady_ms() < runner->kill_at_ms)
        runner_wait(runner, runner->kill_at_ms);
    checkpoint_upload_finish(&runner->files, &runner->subprocess);
    runner_reap(runner);
}

/* A failed check invalidates the attempt and its files, however the command would have ended. */
static void check_snapshot(struct runner *runner)
{
    struct error err;
    enum bad_folder_cause cause;
    if (runner->abandoned || stale_input_check_run(&runner->files, &cause, &err) == 0)
        return;
    runner->abandoned = true;
    runner_stop(runner, OUTCOME_BAD_FOLDER, 0);
    runner->ending.outcome = OUTCOME_BAD_FOLDER;
    runner->ending.code = cause;
    runner->ending.detail = runner_keep_text(runner, &err);
}

static int64_t poll_files(struct runner *runner)
{
    if (is_replica(runner))
        return NEVER_MS;
    int64_t began_ms = clock_steady_ms();
    if (began_ms >= MAX(runner->files.checkpoint.next_scan_ms, runner->next_check_ms)) {
        check_snapshot(runner);
        runner->next_check_ms = began_ms + (clock_steady_ms() - began_ms) * CHECK_COST_SHARE;
    }
    return runner->abandoned ? NEVER_MS
                             : checkpoint_upload_tick(&runner->files, &runner->subprocess,
                                                      &runner->context->agent);
}

static int64_t time_out_at_ms(const struct runner *runner, int64_t began_ms)
{
    return runner->timeout_ms ? began_ms + runner->timeout_ms : NEVER_MS;
}

static void supervise(struct runner *runner)
{
    int64_t began_ms = clock_steady_ms();
    struct cpu_throttle throttle = cpu_throttle_begin(runner->files.config->in_container);
    while (!runner->exited && clock_steady_ms() < runner->kill_at_ms) {
        int64_t wake_ms = poll_files(runner);
        runner_terminate(runner);
        if (runner->terminate_by_ms)
            wake_ms = MIN(wake_ms, clock_steady_ms() + TERMINATE_RETRY_MS);
        int64_t metrics_ms = metric_files_poll(&runner->files.metrics, TAIL_RUNNING);
        int64_t throttle_ms = cpu_throttle_tick(&throttle, runner->files.stderr_fd);
        wake_ms = MIN(wake_ms, MIN(metrics_ms, throttle_ms));
        runner_wait(runner, MIN(wake_ms, runner->stopping ? runner->kill_at_ms
                                                          : time_out_at_ms(runner, began_ms)));
        if (!runner->stopping && clock_steady_ms() >= time_out_at_ms(runner, began_ms))
            runner_stop(runner, OUTCOME_TIMED_OUT, TIMEOUT_GRACE_MS);
    }
    if (runner->subprocess.is_running)
        end_background_commit(runner);
}

/* A wrapper such as sh dies at SIGTERM while the trainer under it is still saving, so a stopped
 * task keeps its whole grace period. Processes that a finished task leaves behind get a moment
 * to flush. */
static void end_process_tree(struct runner *runner)
{
    if (runner->childless)
        return;
    if (!runner->stopping && !is_replica(runner))
        leftover_writers_await(runner);
    runner->terminate_by_ms = MIN(runner->terminate_by_ms, 1);
    runner_terminate(runner);
    int64_t began_ms = clock_steady_ms();
    if (!runner->stopping)
        runner->kill_at_ms = MIN(runner->kill_at_ms, began_ms + LEFTOVER_GRACE_MS);
    if (clock_steady_ms() < runner->kill_at_ms)
        reaper_terminate(runner->stopping ? runner->group : 0, runner->context->preloader.group);
    while (!runner->childless && clock_steady_ms() < runner->kill_at_ms)
        runner_wait(runner, runner->kill_at_ms);
    if (runner->stopping && (!runner->childless || clock_steady_ms() - began_ms >= LINGER_MS))
        runner->was_killed = !runner->childless;
    if (!runner->childless && runner->stopping)
        runner_freeze(runner);
    if (!runner->childless)
        reaper_kill_outside(runner->context->preloader.group);
}

static void check_for_oom(struct runner *runner, int64_t kills_before)
{
    struct ending *ending = &runner->ending;
    if (runner->files.config->in_container &&
        oom_claim(runner->files.config->oom, ending, kills_before, container_count_oom_kills())) {
        ending->outcome = OUTCOME_NO_MEMORY;
        ending->code = container_memory_limit();
        ending->detail = "";
    }
}

/* W&B counts a run as failed by the code passed to `finish`, whatever the process exits with. */
static void check_wandb_run(struct runner *runner)
{
    int code = runner_has_succeeded(runner) ? python_wandb_exit_code(runner->files.module_log) : 0;
    if (code == 0)
        return;
    dprintf(runner->files.stderr_fd, "drover: the script ended its W&B run with exit_code=%d\n",
            code);
    runner->ending.code = 1;
}

/* Returns 0 for a replica, because its agent must not give up the pod. */
static int64_t count_shared_bytes(const struct runner *runner)
{
    return runner->files.config->in_container && !is_replica(runner) ? container_shared_bytes() : 0;
}

/* Leaves `runner->group` 0 if the attempt is stopped while it waits to be forked. */
static int start_command(struct runner *runner, const struct assignment *assignment,
                         const char *folder, struct strlist *variables, struct error *err)
{
    if (python_wants_preload(&assignment->env))
        return preloaded_start(runner, assignment, folder, variables, err);
    runner->childless = false;
    return task_command_start(assignment, folder, variables, runner->context->fds->streams,
                              &runner->group, err);
}

static int run_command(struct runner *runner, const char *folder, struct error *err)
{
    const struct assignment *assignment = runner->files.assignment;
    if (assignment->argv.len == 0)
        return 0;
    metric_files_start(&runner->files);

    int64_t oom_kills = runner->files.config->in_container ? container_count_oom_kills() : 0;
    int64_t shared_bytes = count_shared_bytes(runner);
    AUTO(strlist_free) struct strlist variables = { 0 };
    attempt_setup_variables(runner, &variables);
    struct startup_timer *timer = &runner->context->startup_timer;
    startup_timer_begin(timer, assignment, runner->files.config->work_dir, &variables);
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(strlist_free) struct strlist env = { 0 };
    struct assignment filled = attempt_setup_fill_in(&runner->files, &argv, &env);
    int result = start_command(runner, &filled, folder, &variables, err);
    if (result == 0 && runner->group) {
        int64_t began_ms = clock_steady_ms();
        announce_serving(runner, true);
        runner->exec_sessions = (struct exec_sessions){ .assignment = &filled,
                                                        .folder = folder,
                                                        .variables = &variables };
        supervise(runner);
        announce_serving(runner, false);
        exec_sessions_end(runner);
        end_process_tree(runner);
        if (clock_steady_ms() - began_ms >= MIN_PIP_INSTALL_MS || assignment_is_prepare(assignment))
            editable_install_redirect(&runner->files);
        startup_timer_end(timer, runner->files.config->work_dir, clock_steady_ms() - began_ms,
                          &runner->ending);
        check_wandb_run(runner);
        preloaded_finish(runner);
        check_for_oom(runner, oom_kills);
        check_snapshot(runner);
        /* A successful task may leave data in /dev/shm on purpose. After a failure, replacing
         * the worker is the way to free that memory. */
        if (!runner_has_succeeded(runner) &&
            count_shared_bytes(runner) > shared_bytes + MAX_LEAKED_SHM_BYTES)
            result = connection_send(&runner->context->agent,
                                     &(struct message){ .type = MESSAGE_LEAVING }, err);
    }
    return result;
}

static void execute_attempt(struct runner *runner)
{
    struct error err;
    bool ready = attempt_setup_files(runner, &err) == 0;
    if (ready)
        check_snapshot(runner);
    if (runner->stopping)
        return;
    AUTO_FREE char *folder = attempt_files_working_folder(&runner->files);
    if (ready && chdir(folder) < 0) {
        error_record_errno(&err, errno, "%s", folder);
        runner->ending.outcome = OUTCOME_NO_FOLDER;
        runner->ending.detail = runner_keep_text(runner, &err);
    } else if (ready && run_command(runner, folder, &err) == 0) {
        if (!is_replica(runner))
            upload_results_run(runner);
    } else {
        runner_fail(runner, &err);
    }
}

/* True if no runner can get this task again. A gang reruns when another rank fails, a replica
 * restarts, and uploaded files may yet be rejected. Later tasks reuse the path of `prepare`. */
static bool is_last_attempt(const struct runner *runner)
{
    return runner_has_succeeded(runner) && !runner->ending.has_output &&
           !runner->ending.committed_at_exit && !assignment_is_prepare(runner->files.assignment) &&
           !is_in_gang(runner) && !is_replica(runner);
}

static int run_attempt(struct runner_context *context, const struct assignment *assignment,
                       struct error *err)
{
    struct runner runner = runner_new(context, assignment);
    execute_attempt(&runner);

    /* A retry would use the same paths, so they are normally cleaned up before the ending is
     * sent. A plain success is never retried, so its cleanup overlaps with the coordinator
     * picking the next task. */
    struct message ending = { .type = MESSAGE_ENDING, .ending = runner.ending };
    if (!is_last_attempt(&runner)) {
        attempt_setup_clean_up(&runner);
        attempt_setup_park(context);
        return connection_send(&context->agent, &ending, err);
    }
    int result = connection_send(&context->agent, &ending, err);
    attempt_setup_clean_up(&runner);
    context->must_park = true;
    return result;
}

/* Waits briefly before parking. A task that arrives at once takes the directories from where
 * they are, which halves the renames. */
static int receive_next_message(struct runner_context *context, struct error *err)
{
    struct connection *connection = &context->agent;
    if (context->must_park && !connection_is_readable(connection, PARK_AFTER_MS)) {
        attempt_setup_park(context);
        context->must_park = false;
    }
    return connection_receive(connection, err);
}

void runner_serve(const struct agent_config *config, const struct runner_fds *fds)
{
    reaper_adopt_orphans();

    struct error gone;
    AUTO(kept_connection_free) struct kept_connection *kept_connection = NULL;
    if (config->tls &&
        kept_connection_new(config->tls, KEPT_CONNECTION_MS, &kept_connection, &gone) < 0)
        return;
    struct runner_context context = runner_context_new(config, fds, kept_connection);
    while (receive_next_message(&context, &gone) == 0) {
        /* A stop request that arrives between attempts was meant for the previous one. */
        if (context.agent.message.type != MESSAGE_ASSIGN)
            continue;
        AUTO(owned_message_free)
        struct owned_message assigned = connection_take_message(&context.agent);
        if (run_attempt(&context, &assigned.message.assign, &gone) < 0)
            break;
    }
    runner_context_free(&context);
}
