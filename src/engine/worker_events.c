#include "engine/worker_events.h"

#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "engine/attempt.h"
#include "engine/checkpoints.h"
#include "engine/gang/gang.h"
#include "engine/gang/rank_logs.h"
#include "engine/gang/ranks.h"
#include "engine/log_capture.h"
#include "engine/metrics/appended_files.h"
#include "engine/metrics/reports.h"
#include "engine/resources/gpu_packing.h"
#include "engine/resources/worker_usage.h"
#include "engine/service/replica.h"
#include "engine/worker_pool.h"

#define MAX_FAILED_STARTS 5
#define FIRST_START_PAUSE_MS 100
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
static void disown(struct ledger *ledger, struct worker *worker, struct attempt_id id)
{
    ledger_act(ledger, (struct action){ ACTION_CANCEL, worker->row.id, .cancel.id = id });
    if (worker->row.state == WORKER_ACTIVE)
        ledger_set_worker_state(ledger, worker, WORKER_DRAINING);
}

struct task *news_task(const struct ledger *ledger, const struct worker *worker,
                       struct attempt_id id)
{
    struct task *task = ranks_task(ledger, worker);
    if (!task)
        return ledger_current(ledger, worker->row.id, id);
    return attempt_id_equal(task_attempt(task), id) ? task : NULL;
}

/* A task whose agent can hold no more prints nothing until a receipt comes. */
static void ask_for_receipt(struct ledger *ledger, struct task *task)
{
    task->unreceipted_bytes = 0;
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        task->unreceipted_bytes += task->row.offsets[stream];
    ledger_touch(ledger, task);
}

/* Whatever was sent on the last connection may have been lost with it. */
static void brief_again(struct ledger *ledger, struct worker *worker, const struct hello *hello,
                        int64_t now_ms)
{
    int64_t id = worker->row.id;
    for (size_t i = 0; i < ledger->task_count; i++) {
        struct task *task = ledger->tasks[i];
        if (task->row.state != TASK_RUNNING || task->row.worker != id)
            continue;
        task->cancel_grace_ms = NEVER_MS;
        if (is_held(hello, task_attempt(task))) {
            ask_for_receipt(ledger, task);
            continue;
        }
        if (ledger->rules.makes_replicas && (task->row.log_bytes > 0 || worker->row.port))
            attempt_end(ledger, task,
                        &(struct ending){ task_attempt(task), OUTCOME_BROKEN, .detail = RESTARTED },
                        now_ms);
        else if (!ledger_is_halting(ledger))
            ledger_act(ledger, (struct action){ ACTION_ASSIGN, id, .assign = task_attempt(task) });
    }
}

bool news_hello(struct ledger *ledger, const struct hello *hello, int64_t now_ms)
{
    int64_t id = hello->worker;
    struct worker *worker = ledger_worker(ledger, id);
    if (!worker || worker->row.state == WORKER_DOOMED)
        return false;
    worker->connected = true;
    worker->launched = true;
    worker->heard_ms = now_ms;
    ledger->run.gpu_ms += worker->row.gpus * worker->unwatched_ms;
    worker->unwatched_ms = 0;
    news_worker_waiting(ledger, worker, NULL, false);
    if (worker->row.state == WORKER_STARTING) {
        ledger_set_worker_state(ledger, worker, WORKER_ACTIVE);
        if (gang_is_complete(ledger, worker))
            ledger->failed_starts = ledger->disrupted_starts = 0;
    } else if (worker->row.state == WORKER_RETIRED) {
        ledger_act(ledger, (struct action){ .kind = ACTION_RETIRE_WORKER, .worker = id });
    }

    for (size_t i = 0; i < hello->held_len; i++)
        if (!news_task(ledger, worker, hello->held[i]))
            disown(ledger, worker, hello->held[i]);
    struct task *shared = ranks_task(ledger, worker);
    if (shared)
        ranks_on_hello(shared, worker, is_held(hello, task_attempt(shared)));
    else
        brief_again(ledger, worker, hello, now_ms);
    return true;
}

static void on_output(struct ledger *ledger, const struct worker *worker,
                      const struct output *output)
{
    struct task *task = news_task(ledger, worker, output->id);
    if (task && worker->rank > 0)
        chorus_output(ledger, task, worker->rank, output);
    else if (task)
        capture_output(ledger, task, output);
}

static void on_commit(struct ledger *ledger, int64_t worker, const struct commit_notice *notice,
                      int64_t now_ms)
{
    struct task *task = ledger_current(ledger, worker, notice->id);
    if (!task)
        return;
    reports_open(ledger, task);
    commits_announce(task, notice, now_ms);
    appended_on_commit(ledger, task, notice);
    ledger_touch(ledger, task);
}

static void on_masks(struct ledger *ledger, const struct worker *worker, const struct masks *masks)
{
    struct task *task = news_task(ledger, worker, masks->id);
    if (!task)
        return;
    struct strlist *own = worker->rank > 0 ? &task->ranks[worker->rank].masks : &task->masks;
    strlist_free(own);
    strlist_add_all(own, &masks->list);
}

static void on_leaving(struct ledger *ledger, struct worker *worker)
{
    struct task *shared = ranks_task(ledger, worker);
    if (shared)
        ranks_on_leaving(shared, worker);
    if (worker->row.state == WORKER_ACTIVE)
        ledger_set_worker_state(ledger, worker, WORKER_DRAINING);
}

static void on_ending(struct ledger *ledger, struct worker *worker, const struct ending *ending,
                      int64_t now_ms)
{
    struct task *task = news_task(ledger, worker, ending->id);
    if (task && ending->outcome == OUTCOME_INTERRUPTED)
        worker->interrupted_task = task->row.id;
    if (task && task->ranks) {
        ranks_on_ending(ledger, task, worker->rank, ending, now_ms);
        return;
    }
    if (task)
        attempt_end(ledger, task, ending, now_ms);
    ledger_act(ledger, (struct action){ ACTION_RECEIPT, worker->row.id,
                                        .receipt = { .id = ending->id, .ended = true } });
}

void news_message(struct ledger *ledger, int64_t worker, const struct message *message,
                  int64_t now_ms)
{
    struct worker *sender = ledger_worker(ledger, worker);
    if (!sender || sender->row.state == WORKER_DOOMED)
        return;
    sender->heard_ms = now_ms;
    if (message->type == MESSAGE_OUTPUT) {
        on_output(ledger, sender, &message->output);
    } else if (message->type == MESSAGE_ENDING) {
        on_ending(ledger, sender, &message->ending, now_ms);
    } else if (message->type == MESSAGE_MASKS) {
        on_masks(ledger, sender, &message->masks);
    } else if (message->type == MESSAGE_COMMIT) {
        on_commit(ledger, worker, &message->commit, now_ms);
    } else if (message->type == MESSAGE_SAMPLE) {
        usage_note(ledger, sender, &message->sample, now_ms);
        sharing_measure(ledger, sender, now_ms);
    } else if (message->type == MESSAGE_READINESS) {
        if (ledger_current(ledger, worker, message->readiness.id))
            replica_note(ledger, sender, &message->readiness, now_ms);
    } else if (message->type == MESSAGE_DELAY) {
        news_worker_waiting(ledger, sender, *message->delay ? message->delay : NULL, false);
    } else if (message->type == MESSAGE_LEAVING) {
        on_leaving(ledger, sender);
    }
}

void news_disconnected(struct ledger *ledger, int64_t worker)
{
    struct worker *sender = ledger_worker(ledger, worker);
    if (sender)
        sender->connected = false;
}

static struct task *find_uploader(const struct ledger *ledger, const struct transfer *transfer)
{
    struct attempt_id id = { transfer->folder.task, transfer->attempt };
    return ledger_current(ledger, transfer->worker, id);
}

void news_checkpoint_begun(struct ledger *ledger, const struct transfer *transfer, int64_t now_ms)
{
    struct commit_notice notice = { { transfer->folder.task, transfer->attempt },
                                    .commit = transfer->folder.number };
    if (!transfer->announced)
        on_commit(ledger, transfer->worker, &notice, now_ms);
}

bool news_awaits_notice(const struct ledger *ledger, const struct transfer *transfer)
{
    const struct task *task = find_uploader(ledger, transfer);
    return task && transfer->announced && task->row.announced.id < transfer->folder.number;
}

bool news_checkpoint(struct ledger *ledger, const struct transfer *transfer, int64_t now_ms)
{
    struct task *task = find_uploader(ledger, transfer);
    news_checkpoint_begun(ledger, transfer, now_ms);
    return task && commits_add(ledger, task, transfer->folder.number);
}

void news_worker_waiting(struct ledger *ledger, struct worker *worker, const char *why,
                         bool held_up)
{
    worker->held_up = held_up;
    if (text_equal(worker->waiting, why))
        return;
    xstrset(&worker->waiting, why);
    ledger->dirty = true;
}

void news_worker_running(struct ledger *ledger, struct worker *worker, const char *handle,
                         int64_t now_ms)
{
    news_worker_waiting(ledger, worker, NULL, false);
    if (worker->launched)
        return;
    worker->launched = true;
    worker->heard_ms = now_ms;
    xstrset(&worker->row.handle, handle);
    ledger_set_worker_state(ledger, worker, worker->row.state);
}

/* Disruptions slow the next start down, but never end the run. Nothing ends one that serves. */
static void count_failed_start(struct ledger *ledger, const char *why, bool disrupted,
                               int64_t now_ms)
{
    int64_t in_a_row = ledger->failed_starts + ledger->disrupted_starts;
    ledger->next_start_ms = now_ms + (FIRST_START_PAUSE_MS << MIN(in_a_row, 6));
    ledger->disrupted_starts += disrupted;
    if (disrupted || ledger->run.served_revision ||
        ++ledger->failed_starts < MAX_FAILED_STARTS * ledger_parallel(ledger))
        return;
    AUTO_FREE char *reason = xasprintf("workers keep failing to start: %s", why);
    ledger_halt(ledger, RUN_FAILED, reason, STOP_GRACE_MS);
}

static void explain_passing(const struct ledger *ledger, const struct worker *worker,
                            struct passing passing, struct buf *out)
{
    buf_addf(out, "worker %" PRId64 " ", worker->row.id);
    if (worker->row.state != WORKER_DOOMED || passing.disrupted || passing.overran) {
        buf_adds(out, passing.how);
    } else if (worker->unheard && passing.node) {
        buf_adds(out, "ran, but " UNHEARD_POD);
    } else {
        buf_adds(out, "was silent for ");
        number_add_duration(out, ledger->rules.silence_ms);
        if (passing.node)
            buf_addf(out, ", so its node %s may be lost", passing.node);
    }
}

void news_worker_gone(struct ledger *ledger, struct worker *worker, struct passing passing,
                      int64_t now_ms)
{
    AUTO(buf_free) struct buf detail = { 0 };
    explain_passing(ledger, worker, passing, &detail);
    bool is_amiss = passing.disrupted || passing.overran || worker->unheard || worker->busy > 0;
    bool is_replaced = ledger->rules.makes_replicas && worker->row.state != WORKER_DOOMED &&
                       replica_is_unwanted(ledger, worker);
    if (is_amiss && !is_replaced && !ledger_is_halting(ledger)) {
        ledger_add_setback(ledger, now_ms, detail.data);
        if (worker->busy == 0)
            ledger_notice(ledger, now_ms, "%s", detail.data); /* Otherwise its tasks tell of it. */
    }
    if (!is_replaced && (worker->row.state == WORKER_STARTING || worker->unheard) &&
        ledger->failed_leader != worker_leader(worker)) {
        ledger->failed_leader = worker_leader(worker);
        count_failed_start(ledger, buf_str(&detail), passing.disrupted, now_ms);
    }

    enum outcome outcome = passing.overran ? OUTCOME_OVERRAN : OUTCOME_LOST;
    if (passing.out_of_memory && sharing_has_more_room(ledger, worker))
        outcome = OUTCOME_NO_MEMORY;
    for (size_t i = 0; i < ledger->task_count; i++) {
        struct task *task = ledger->tasks[i];
        struct ending ending = { task_attempt(task), outcome, .detail = buf_str(&detail) };
        if (task->row.state != TASK_RUNNING || task->row.worker != worker_leader(worker))
            continue;
        if (task->ranks)
            ranks_on_ending(ledger, task, worker->rank, &ending, now_ms);
        else
            attempt_end(ledger, task, &ending, now_ms);
    }
    if (passing.overran && worker->interrupted_task)
        attempt_charge_late(ledger, worker->interrupted_task);
    ledger_drop_worker(ledger, worker);
}

struct worker *news_worker_found(struct ledger *ledger, const char *handle, int64_t revision)
{
    struct worker *worker = pool_add(ledger);
    worker->row.revision = revision;
    worker->row.handle = xstrdup(handle);
    return worker;
}

void news_takeover(struct ledger *ledger, int64_t now_ms)
{
    int64_t away_ms = MAX(now_ms - ledger->run.touched_ms, 0);
    ledger->run.touched_ms = now_ms;
    if (ledger->worker_count == 0)
        ledger->run.rollout_ms = now_ms;
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        worker->launched = true;
        worker->heard_ms = now_ms;
        worker->unwatched_ms = worker->row.state == WORKER_STARTING ? 0 : away_ms;
    }
    gang_restore(ledger);
    ranks_restore(ledger, now_ms);
    news_backend_swapped(ledger);
}

void news_backend_swapped(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->worker_count; i++) {
        struct worker *worker = ledger->workers[i];
        bool unstarted = worker->row.state == WORKER_STARTING && !worker->row.handle;
        if (unstarted)
            ledger_set_worker_state(ledger, worker, WORKER_RETIRED);
        if (unstarted || worker->row.state == WORKER_DOOMED)
            ledger_act(ledger,
                       (struct action){ .kind = ACTION_KILL_WORKER, .worker = worker->row.id });
    }
}
