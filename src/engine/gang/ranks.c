#include "engine/gang/ranks.h"

#include <inttypes.h>

#include "engine/attempt.h"
#include "engine/gang/gang.h"
#include "engine/gang/rank_logs.h"
#include "engine/log_capture.h"

/* After a rank has only lost its connection to a peer, the peer gets this long to report its own
 * error. */
#define PEER_ERROR_WAIT_MS (3 * SECOND_MS)

/* Ranks never end at quite the same moment. */
#define USUAL_LAG_MS (5 * SECOND_MS)

/* How well a rank's ending explains the attempt's, from worst to best. */
enum cause_priority {
    CAUSE_NONE,
    CAUSE_CANCELLED,
    CAUSE_PEER_ERROR, /* it crashed because another rank had ended */
    CAUSE_FAILURE,
    CAUSE_STOPPED, /* the stop may reach some ranks too late to keep them from crashing */
    CAUSE_WORKER,  /* a problem with one worker makes the other ranks fail */
};

void ranks_begin(struct engine *engine, struct task *task)
{
    task->stopped_first = false;
    task->rank_count = (size_t)engine->rules.spec->nodes;
    task->ranks = xcalloc(task->rank_count, sizeof(*task->ranks));
    for (size_t i = 0; i < task->rank_count; i++)
        task->ranks[i].cancel_grace_ms = NEVER_MS;
}

static struct worker *worker_of(const struct engine *engine, const struct task *task, size_t rank)
{
    return engine_worker(engine, task->row.worker + (int64_t)rank);
}

void ranks_restore(struct engine *engine, int64_t now_ms)
{
    for (size_t i = 0; i < engine->task_count && engine->rules.spec->nodes; i++) {
        struct task *task = engine->tasks[i];
        if (task->row.state != TASK_RUNNING || task_is_auxiliary(&task->row) || task->ranks)
            continue;
        ranks_begin(engine, task);
        struct ending lost = { task_attempt(task), OUTCOME_LOST,
                               .detail = "one of its workers was lost" };
        for (size_t rank = 0; rank < task->rank_count; rank++)
            if (!worker_of(engine, task, rank))
                ranks_on_ending(engine, task, (int64_t)rank, &lost, now_ms);
    }
}

struct task *ranks_task(const struct engine *engine, const struct worker *worker)
{
    for (size_t i = 0; i < engine->task_count && gang_includes(engine, worker); i++)
        if (engine->tasks[i]->ranks && engine->tasks[i]->row.worker == worker_leader(worker))
            return engine->tasks[i];
    return NULL;
}

/* Whatever was sent on the last connection may have been lost with it. */
void ranks_on_hello(struct task *task, const struct worker *worker, bool holds_attempt)
{
    task->ranks[worker->rank].is_assigned = holds_attempt;
    task->ranks[worker->rank].cancel_grace_ms = NEVER_MS;
}

void ranks_on_leaving(struct task *task, const struct worker *worker)
{
    task->ranks[worker->rank].leaving = true;
}

/* These are the messages of gloo, NCCL and PyTorch's store. */
static bool has_lost_a_peer(const struct task *task, size_t rank)
{
    static const char *const phrases[] = {
        "Connection closed by peer", "Connection reset by peer", "Broken pipe",
        "ncclRemoteError",           "DistNetworkError",
    };
    return log_capture_tail_contains(rank ? &task->ranks[rank].stderr_tail : &task->row.stderr_tail,
                                     phrases, ARRAY_LEN(phrases));
}

static enum cause_priority priority_of(const struct task *task, size_t rank)
{
    const struct ending *ending = &task->ranks[rank].ending;
    switch (ending->outcome) {
    case OUTCOME_CANCELLED:
        return task->stopped_first ? CAUSE_STOPPED : CAUSE_CANCELLED;
    case OUTCOME_EXITED:
    case OUTCOME_SIGNALLED:
        if (ending->code == 0)
            return CAUSE_NONE;
        return has_lost_a_peer(task, rank) ? CAUSE_PEER_ERROR : CAUSE_FAILURE;
    case OUTCOME_TIMED_OUT:
    case OUTCOME_BROKEN:
    case OUTCOME_NO_FOLDER:
    case OUTCOME_BAD_FOLDER:
    case OUTCOME_NO_ITEMS:
        return CAUSE_FAILURE;
    case OUTCOME_NO_SPACE:
    case OUTCOME_INTERRUPTED:
    case OUTCOME_LOST:
    case OUTCOME_NO_MEMORY:
    case OUTCOME_OVERRAN:
        break;
    }
    return CAUSE_WORKER;
}

/* Ray's other nodes only serve the program on its head, and end when they are told to. */
static bool head_has_ended(const struct engine *engine, const struct task *task)
{
    return engine->rules.spec->launcher == LAUNCHER_RAY && task->ranks[0].ended_ms;
}

/* Returns the rank whose ending stands for the attempt's. */
static size_t find_cause(const struct engine *engine, const struct task *task)
{
    size_t cause = 0;
    if (head_has_ended(engine, task) && priority_of(task, 0) == CAUSE_NONE)
        return 0;
    for (size_t rank = 1; rank < task->rank_count; rank++)
        if (priority_of(task, rank) > priority_of(task, cause) ||
            (priority_of(task, rank) == priority_of(task, cause) &&
             priority_of(task, rank) != CAUSE_NONE &&
             task->ranks[rank].ended_ms < task->ranks[cause].ended_ms))
            cause = rank;
    return cause;
}

static void conclude(struct engine *engine, struct task *task, int64_t now_ms)
{
    size_t cause = find_cause(engine, task);
    const struct ending *own = &task->ranks[cause].ending;
    struct ending ending = task->ranks[0].ending;
    ending.outcome = own->outcome;
    ending.code = own->code;
    ending.detail = own->detail;
    if (cause > 0) {
        buf_free(&task->row.stderr_tail);
        task->row.stderr_tail = task->ranks[cause].stderr_tail;
        task->ranks[cause].stderr_tail = (struct buf){ 0 };
    }
    task->failed_rank = (int64_t)cause;
    attempt_end(engine, task, &ending, now_ms);
    for (size_t rank = 0; rank < task->rank_count; rank++)
        engine_add_action(engine, (struct action){ ACTION_ACK, task->row.worker + (int64_t)rank,
                                                   .ack = { .id = ending.id, .ended = true } });
    task_drop_ranks(task);
}

void ranks_on_ending(struct engine *engine, struct task *task, int64_t rank,
                     const struct ending *ending, int64_t now_ms)
{
    struct rank *own = &task->ranks[rank];
    if (own->ended_ms)
        return;
    own->ended_ms = now_ms;
    xstrset(&own->detail, ending->detail);
    xstrset(&own->commit_failure, ending->commit_failure);
    own->ending = *ending;
    own->ending.detail = own->detail;
    own->ending.commit_failure = own->commit_failure;
    rank_logs_end(engine, task, rank);
    engine->dirty = true;
    for (size_t other = 0; other < task->rank_count; other++)
        if (!task->ranks[other].ended_ms)
            return;
    conclude(engine, task, now_ms);
}

/* Returns when the ranks that still run are to be stopped, or NEVER_MS while all is well. */
static int64_t find_stop_ms(const struct engine *engine, const struct task *task)
{
    int64_t stop_ms = head_has_ended(engine, task) ? 0 : NEVER_MS;
    for (size_t i = 0; i < task->rank_count; i++) {
        const struct rank *rank = &task->ranks[i];
        const struct worker *worker = rank->is_assigned ? NULL : worker_of(engine, task, i);
        bool has_no_leader = worker && worker->connected && !worker_of(engine, task, 0);
        if (rank->ended_ms ? priority_of(task, i) == CAUSE_NONE : !rank->leaving && !has_no_leader)
            continue;
        bool is_peer_error = rank->ended_ms && priority_of(task, i) == CAUSE_PEER_ERROR;
        stop_ms = MIN(stop_ms, is_peer_error ? rank->ended_ms + PEER_ERROR_WAIT_MS : 0);
    }
    return stop_ms;
}

static bool some_rank_has_failed(const struct task *task)
{
    for (size_t i = 0; i < task->rank_count; i++)
        if (priority_of(task, i) == CAUSE_PEER_ERROR || priority_of(task, i) == CAUSE_FAILURE)
            return true;
    return false;
}

int64_t ranks_schedule(struct engine *engine, struct task *task, int64_t grace_ms, int64_t now_ms)
{
    int64_t stop_ms = find_stop_ms(engine, task);
    if (now_ms >= stop_ms)
        grace_ms = MIN(grace_ms, STOP_GRACE_MS);
    if (grace_ms != NEVER_MS && !some_rank_has_failed(task))
        task->stopped_first = true;
    const struct worker *leader = worker_of(engine, task, 0);
    for (size_t i = 0; i < task->rank_count; i++) {
        struct rank *rank = &task->ranks[i];
        const struct worker *worker = rank->ended_ms ? NULL : worker_of(engine, task, i);
        if (!worker || !worker->connected)
            continue;
        if (grace_ms < rank->cancel_grace_ms) {
            rank->cancel_grace_ms = grace_ms;
            struct cancellation cancel = task_cancellation(task, grace_ms);
            engine_add_action(engine,
                              (struct action){ ACTION_CANCEL, worker->row.id, .cancel = cancel });
        } else if (grace_ms == NEVER_MS && !rank->is_assigned && worker->address && leader &&
                   leader->address) {
            rank->is_assigned = true;
            engine_add_action(engine, (struct action){ ACTION_ASSIGN, worker->row.id,
                                                       .assign = task_attempt(task) });
        }
    }
    int64_t ack_ms = rank_logs_acknowledge(engine, task, now_ms);
    return MIN(ack_ms, now_ms < stop_ms ? stop_ms : NEVER_MS);
}

bool ranks_explain(const struct engine *engine, int64_t now_ms, struct buf *out)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (!task->ranks || !task->ranks[0].ended_ms || head_has_ended(engine, task) ||
            now_ms < task->ranks[0].ended_ms + USUAL_LAG_MS ||
            find_stop_ms(engine, task) != NEVER_MS)
            continue;
        size_t running = 1;
        while (task->ranks[running].ended_ms)
            running++;
        buf_addf(out, "rank 0 of task %" PRId64 " has finished, but rank %zu has not", task->row.id,
                 running);
        return true;
    }
    return false;
}
