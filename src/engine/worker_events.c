#include "engine/worker_events.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "engine/attempt.h"
#include "engine/checkpoint_retention.h"
#include "engine/gang/gang.h"
#include "engine/gang/rank_logs.h"
#include "engine/gang/ranks.h"
#include "engine/log_capture.h"
#include "engine/metrics/report_processing.h"
#include "engine/metrics/stale_append_check.h"
#include "engine/packing/auto_packing.h"
#include "engine/pause/task_pause.h"
#include "engine/resources/stall_watch.h"
#include "engine/resources/worker_usage.h"
#include "engine/service/replica_tasks.h"
#include "engine/service/sleep.h"
#include "engine/steering/time_limits.h"
#include "engine/wait_reason.h"
#include "engine/worker_pool_sizing.h"

#define MAX_FAILED_STARTS 5
#define FIRST_START_PAUSE_MS 100
#define MAX_NOTICES 64
#define MAX_NOTICE_BYTES 1024
#define RESTARTED "its container was restarted, which often means that memory ran out"

static bool is_held(const struct hello *hello, struct attempt_id id)
{
    for (size_t i = 0; i < hello->held_len; i++)
        if (attempt_id_equal(hello->held[i], id))
            return true;
    return false;
}

/* An assignment does not wait for the disk, so a loss of power can undo it, and its number is then
 * given out again. An agent that holds the first would take the second for a repeat, so it gets no
 * more work. */
static void cancel_unknown_attempt(struct engine *engine, struct worker *worker,
                                   struct attempt_id id)
{
    engine_add_action(engine, (struct action){ ACTION_CANCEL, worker->row.id, .cancel.id = id });
    if (worker->row.state == WORKER_ACTIVE)
        engine_set_worker_state(engine, worker, WORKER_DRAINING);
}

struct task *worker_events_task(const struct engine *engine, const struct worker *worker,
                                struct attempt_id id)
{
    struct task *task = ranks_task(engine, worker);
    if (!task)
        return engine_current_task(engine, worker->row.id, id);
    return attempt_id_equal(task_attempt(task), id) ? task : NULL;
}

/* A task blocks once its agent has buffered all the output that it can, until an ack comes. */
static void request_ack(struct engine *engine, struct task *task)
{
    task->unacked_bytes = 0;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        task->unacked_bytes += task->row.offsets[stream];
    engine_mark_dirty(engine, task);
}

/* Whatever was sent on the last connection may have been lost with it. */
static void resend_assignments(struct engine *engine, struct worker *worker,
                               const struct hello *hello, int64_t now_ms)
{
    int64_t id = worker->row.id;
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        if (task->row.state != TASK_RUNNING || task->row.worker != id)
            continue;
        task->cancel_grace_ms = NEVER_MS;
        if (is_held(hello, task_attempt(task))) {
            request_ack(engine, task);
            continue;
        }
        if (engine->rules.makes_replicas && (task->row.log_bytes > 0 || worker->row.port))
            attempt_end(engine, task,
                        &(struct ending){ task_attempt(task), OUTCOME_BROKEN, .detail = RESTARTED },
                        now_ms);
        else if (!engine_is_halting(engine))
            engine_add_action(engine,
                              (struct action){ ACTION_ASSIGN, id, .assign = task_attempt(task) });
    }
}

bool worker_events_hello(struct engine *engine, const struct hello *hello, int64_t now_ms)
{
    int64_t id = hello->worker;
    struct worker *worker = engine_worker(engine, id);
    if (!worker || worker->row.state == WORKER_LOST)
        return false;
    worker_host_copy(&worker->host, &hello->host);
    worker->connected = true;
    worker->launched = true;
    worker->last_message_ms = now_ms;
    engine->run.gpu_ms += worker->row.gpus * worker->unwatched_ms;
    worker->unwatched_ms = 0;
    worker_events_worker_waiting(engine, worker, NULL, false);
    if (worker->row.state == WORKER_STARTING) {
        engine_set_worker_state(engine, worker, WORKER_ACTIVE);
        if (gang_is_complete(engine, worker))
            engine->failed_starts = engine->disrupted_starts = 0;
    } else if (worker->row.state == WORKER_RETIRED) {
        engine_add_action(engine, (struct action){ .kind = ACTION_RETIRE_WORKER, .worker = id });
    }

    for (size_t i = 0; i < hello->held_len; i++)
        if (!worker_events_task(engine, worker, hello->held[i]))
            cancel_unknown_attempt(engine, worker, hello->held[i]);
    struct task *gang_task = ranks_task(engine, worker);
    if (gang_task)
        ranks_on_hello(gang_task, worker, is_held(hello, task_attempt(gang_task)));
    else
        resend_assignments(engine, worker, hello, now_ms);
    time_limits_send(engine, worker);
    return true;
}

static void on_output(struct engine *engine, const struct worker *worker,
                      const struct output *output)
{
    struct task *task = worker_events_task(engine, worker, output->id);
    if (!task)
        return;
    if (worker->rank > 0)
        rank_logs_output(engine, task, worker->rank, output);
    else
        log_capture_output(engine, task, output);
    auto_packing_on_output(engine, task, worker->last_message_ms);
    quiet_spells_end(&task->quiet);
}

static void on_commit(struct engine *engine, int64_t worker, const struct commit_notice *notice,
                      int64_t now_ms)
{
    struct task *task = engine_current_task(engine, worker, notice->id);
    if (!task)
        return;
    report_processing_open(engine, task);
    int64_t earlier = task->row.announced.id;
    checkpoint_retention_announce(engine, task, notice, now_ms);
    if (task->row.announced.id != earlier) {
        report_processing_on_commit(engine, task, notice);
        task_pause_on_commit(engine, task, notice);
    }
    appended_files_on_commit(engine, task, notice);
    engine_mark_dirty(engine, task);
}

static void on_masks(struct engine *engine, const struct worker *worker, const struct masks *masks)
{
    struct task *task = worker_events_task(engine, worker, masks->id);
    if (!task)
        return;
    struct strlist *own = worker->rank > 0 ? &task->ranks[worker->rank].masks : &task->masks;
    strlist_free(own);
    strlist_add_all(own, &masks->list);
}

static void on_notice(struct engine *engine, const char *text, int64_t now_ms)
{
    if (engine->worker_notices.len >= MAX_NOTICES || strlist_has(&engine->worker_notices, text))
        return;
    strlist_add(&engine->worker_notices, text);
    AUTO(buf_free) struct buf line = { 0 };
    text_add_printable(&line, text, strnlen(text, MAX_NOTICE_BYTES));
    engine_notice(engine, now_ms, "%s", buf_str(&line));
}

static void on_leaving(struct engine *engine, struct worker *worker)
{
    struct task *gang_task = ranks_task(engine, worker);
    if (gang_task)
        ranks_on_leaving(gang_task, worker);
    if (worker->row.state == WORKER_ACTIVE)
        engine_set_worker_state(engine, worker, WORKER_DRAINING);
}

static void on_ending(struct engine *engine, struct worker *worker, const struct ending *ending,
                      int64_t now_ms)
{
    struct task *task = worker_events_task(engine, worker, ending->id);
    if (task && ending->outcome == OUTCOME_INTERRUPTED)
        worker->interrupted_task = task->row.id;
    if (task && task->ranks) {
        ranks_on_ending(engine, task, worker->rank, ending, now_ms);
        return;
    }
    if (task)
        attempt_end(engine, task, ending, now_ms);
    engine_add_action(engine, (struct action){ ACTION_ACK, worker->row.id,
                                               .ack = { .id = ending->id, .ended = true } });
}

void worker_events_message(struct engine *engine, int64_t worker, const struct message *message,
                           int64_t now_ms)
{
    struct worker *sender = engine_worker(engine, worker);
    if (!sender || sender->row.state == WORKER_LOST)
        return;
    sender->last_message_ms = now_ms;
    if (message->type == MESSAGE_OUTPUT) {
        worker_usage_account_time(engine, now_ms); /* A report takes its time from the run. */
        on_output(engine, sender, &message->output);
    } else if (message->type == MESSAGE_ENDING) {
        on_ending(engine, sender, &message->ending, now_ms);
    } else if (message->type == MESSAGE_MASKS) {
        on_masks(engine, sender, &message->masks);
    } else if (message->type == MESSAGE_COMMIT) {
        on_commit(engine, worker, &message->commit, now_ms);
    } else if (message->type == MESSAGE_SAMPLE) {
        worker_usage_on_sample(engine, sender, &message->sample, now_ms);
        auto_packing_on_sample(engine, sender, now_ms);
        sleep_on_sample(engine, &message->sample, now_ms);
    } else if (message->type == MESSAGE_ACTIVITY) {
        struct task *task = worker_events_task(engine, sender, message->activity.id);
        if (task)
            stall_watch_on_activity(engine, task, sender, &message->activity, now_ms);
    } else if (message->type == MESSAGE_READINESS) {
        if (engine_current_task(engine, worker, message->readiness.id))
            replica_tasks_on_readiness(engine, sender, &message->readiness, now_ms);
    } else if (message->type == MESSAGE_DELAY) {
        worker_events_worker_waiting(engine, sender, *message->delay ? message->delay : NULL,
                                     false);
    } else if (message->type == MESSAGE_NOTICE) {
        on_notice(engine, message->notice, now_ms);
    } else if (message->type == MESSAGE_LEAVING) {
        on_leaving(engine, sender);
    }
}

void worker_events_disconnected(struct engine *engine, int64_t worker)
{
    struct worker *sender = engine_worker(engine, worker);
    if (sender)
        sender->connected = false;
}

static struct task *find_uploader(const struct engine *engine, const struct transfer *transfer)
{
    struct attempt_id id = { transfer->folder.task, transfer->attempt };
    return engine_current_task(engine, transfer->worker, id);
}

void worker_events_checkpoint_started(struct engine *engine, const struct transfer *transfer,
                                      int64_t now_ms)
{
    struct commit_notice notice = { { transfer->folder.task, transfer->attempt },
                                    .commit = transfer->folder.number };
    if (!transfer->announced)
        on_commit(engine, transfer->worker, &notice, now_ms);
}

bool worker_events_awaits_notice(const struct engine *engine, const struct transfer *transfer)
{
    const struct task *task = find_uploader(engine, transfer);
    return task && transfer->announced && task->row.announced.id < transfer->folder.number;
}

bool worker_events_checkpoint(struct engine *engine, const struct transfer *transfer,
                              int64_t now_ms)
{
    struct task *task = find_uploader(engine, transfer);
    worker_events_checkpoint_started(engine, transfer, now_ms);
    return task && checkpoint_retention_add(engine, task, transfer->folder.number);
}

void worker_events_worker_waiting(struct engine *engine, struct worker *worker, const char *why,
                                  bool is_stalled)
{
    worker->is_stalled = is_stalled;
    if (text_equal(worker->waiting, why))
        return;
    xstrset(&worker->waiting, why);
    engine->dirty = true;
}

void worker_events_worker_running(struct engine *engine, struct worker *worker, const char *handle,
                                  int64_t now_ms)
{
    worker_events_worker_waiting(engine, worker, NULL, false);
    if (worker->launched)
        return;
    worker->launched = true;
    worker->last_message_ms = now_ms;
    xstrset(&worker->row.handle, handle);
    engine_set_worker_state(engine, worker, worker->row.state);
}

/* A disruption delays the next start but never ends the run, and nothing ends a service that has
 * served. */
static void count_failed_start(struct engine *engine, const char *why, bool disrupted,
                               int64_t now_ms)
{
    int64_t in_a_row = engine->failed_starts + engine->disrupted_starts;
    engine->next_start_ms = now_ms + (FIRST_START_PAUSE_MS << MIN(in_a_row, 6));
    engine->disrupted_starts += disrupted;
    if (disrupted || engine->run.service.served_revision ||
        ++engine->failed_starts < MAX_FAILED_STARTS * engine_parallel(engine))
        return;
    AUTO_FREE char *reason = xasprintf("workers keep failing to start: %s", why);
    engine_halt(engine, RUN_FAILED, reason, STOP_GRACE_MS);
}

static void explain_exit(const struct engine *engine, const struct worker *worker,
                         struct worker_exit exit_info, struct buf *out)
{
    buf_addf(out, "worker %" PRId64 " ", worker->row.id);
    if (worker->row.state != WORKER_LOST || exit_info.disrupted || exit_info.overran) {
        buf_adds(out, exit_info.how);
    } else if (worker->never_connected && exit_info.node) {
        buf_adds(out, "ran, but ");
        wait_reason_add_unreachable(engine, out);
    } else {
        buf_adds(out, "was silent for ");
        number_add_duration(out, engine->rules.silence_ms);
        if (exit_info.node)
            buf_addf(out, ", so its node %s may be lost", exit_info.node);
    }
}

void worker_events_worker_gone(struct engine *engine, struct worker *worker,
                               struct worker_exit exit_info, int64_t now_ms)
{
    AUTO(buf_free) struct buf detail = { 0 };
    explain_exit(engine, worker, exit_info, &detail);
    bool is_disruption =
        exit_info.disrupted || exit_info.overran || worker->never_connected || worker->busy > 0;
    bool is_replaced = engine->rules.makes_replicas && worker->row.state != WORKER_LOST &&
                       replica_tasks_is_unwanted(engine, worker);
    if (is_disruption && !is_replaced && !engine_is_halting(engine)) {
        engine_add_disruption(engine, now_ms, detail.data);

        /* If it had tasks, their endings report it. */
        if (worker->busy == 0)
            engine_notice(engine, now_ms, "%s", detail.data);
    }
    if (!is_replaced && (worker->row.state == WORKER_STARTING || worker->never_connected) &&
        engine->failed_leader != worker_leader(worker)) {
        engine->failed_leader = worker_leader(worker);
        count_failed_start(engine, buf_str(&detail), exit_info.disrupted, now_ms);
    }

    enum outcome outcome = exit_info.overran ? OUTCOME_OVERRAN : OUTCOME_LOST;
    if (exit_info.out_of_memory)
        outcome = OUTCOME_NO_MEMORY;
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        struct ending ending = { task_attempt(task), outcome, .detail = buf_str(&detail) };
        if (task->row.state != TASK_RUNNING || task->row.worker != worker_leader(worker))
            continue;
        if (task->ranks)
            ranks_on_ending(engine, task, worker->rank, &ending, now_ms);
        else
            attempt_end(engine, task, &ending, now_ms);
    }
    /* An eviction begins with SIGTERM, but a kill for lack of memory does not. */
    if (exit_info.overran && !exit_info.out_of_memory && worker->interrupted_task)
        attempt_charge_late(engine, worker->interrupted_task);
    engine_drop_worker(engine, worker);
}

struct worker *worker_events_worker_found(struct engine *engine, const char *handle,
                                          int64_t revision)
{
    struct worker *worker = worker_pool_add(engine);
    worker->row.revision = revision;
    worker->row.handle = xstrdup(handle);
    return worker;
}

void worker_events_takeover(struct engine *engine, int64_t now_ms)
{
    int64_t away_ms = MAX(now_ms - engine->run.accounted_ms, 0);
    engine->run.accounted_ms = now_ms;
    if (engine->worker_count == 0)
        engine->run.service.rollout_ms = now_ms;
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        worker->launched = true;
        worker->last_message_ms = now_ms;
        worker->unwatched_ms = worker->row.state == WORKER_STARTING ? 0 : away_ms;
    }
    task_pause_on_takeover(engine);
    gang_restore(engine);
    ranks_restore(engine, now_ms);
    worker_events_backend_swapped(engine);
}

void worker_events_backend_swapped(struct engine *engine)
{
    for (size_t i = 0; i < engine->worker_count; i++) {
        struct worker *worker = engine->workers[i];
        bool unstarted = worker->row.state == WORKER_STARTING && !worker->row.handle;
        if (unstarted)
            engine_set_worker_state(engine, worker, WORKER_RETIRED);
        if (unstarted || worker->row.state == WORKER_LOST)
            engine_add_action(
                engine, (struct action){ .kind = ACTION_KILL_WORKER, .worker = worker->row.id });
    }
}
