#include "engine/persist.h"

#include "engine/blame.h"
#include "engine/custody.h"
#include "engine/probation.h"
#include "engine/reports.h"
#include "engine/trials.h"

#define READY_TASKS 64

/* An agent is told that it may forget output once there is this much of it. */
#define RECEIPT_BYTES (64 * KIB)

static bool load_worker(void *context, void *record)
{
    ledger_add_worker(context, record);
    return true;
}

static bool load_running_task(void *context, void *record)
{
    struct ledger *ledger = context;
    const struct task *task = ledger_add_task(ledger, record);
    struct worker *worker = ledger_worker(ledger, task->row.worker);
    if (worker)
        ledger_recount(ledger, worker);
    return true;
}

static bool load_item(void *context, void *record)
{
    custody_add(context, record);
    return true;
}

int persist_load(struct ledger *ledger, struct store *store, struct error *err)
{
    struct query_args none = { 0 };
    struct event_record last = { 0 };
    if (store_get(store, QUERY_RUN, 0, &ledger->run, err) < 0 ||
        store_query(store, QUERY_WORKERS, none, load_worker, ledger, err) < 0 ||
        store_query(store, QUERY_RUNNING, none, load_running_task, ledger, err) < 0 ||
        store_query(store, QUERY_ITEMS_IN_PLAY, none, load_item, ledger, err) < 0 ||
        (store_get(store, QUERY_LAST_EVENT, 0, &last, err) < 0 && err->kind != ERR_NOT_FOUND))
        return -1;
    ledger->last_event = last.id;
    ledger->stop_grace_ms = STOP_GRACE_MS;
    event_record_free(&last);
    return 0;
}

/* A `prepare` that has ended starts afresh: it failed before a resume, or an update changed it. */
static int load_prepare(struct ledger *ledger, struct store *store, struct error *err)
{
    struct task_record row = { 0 };
    if (store_get(store, QUERY_TASK, PREPARE_TASK, &row, err) < 0) {
        if (err->kind != ERR_NOT_FOUND)
            return -1;
        ledger_create_task(ledger, PREPARE_TASK, json_object());
        return 0;
    }
    struct task *task = ledger_add_task(ledger, &row);
    if (task_is_finished(task)) {
        task->row.failures = task->row.interruptions = task->row.not_before_ms = 0;
        ledger_set_task_state(ledger, task, TASK_PENDING);
    }
    return 0;
}

struct refill {
    struct ledger *ledger;
    int64_t wanted;
};

static bool load_pending_task(void *context, void *record)
{
    struct refill *refill = context;
    struct task_record *row = record;
    refill->ledger->backlog_cursor = row->id;
    if (!ledger_task(refill->ledger, row->id)) {
        ledger_add_task(refill->ledger, row);
        refill->wanted--;
    }
    return refill->wanted > 0;
}

int persist_refill(struct ledger *ledger, struct store *store, int64_t now_ms, struct error *err)
{
    if (!ledger_is_active(ledger) || ledger_is_halting(ledger))
        return 0;
    if (ledger_needs_prepare(ledger))
        return ledger_task(ledger, PREPARE_TASK) ? 0 : load_prepare(ledger, store, err);

    int64_t pending = 0;
    int64_t ready = 0;
    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct task_record *row = &ledger->tasks[i]->row;
        pending += row->state == TASK_PENDING && row->id != PREPARE_TASK;
        ready += row->state == TASK_PENDING && row->not_before_ms <= now_ms;
    }
    int64_t enough = ledger_reached_target(ledger) || ledger->rules.spec->chain ||
                             ledger->rules.spec->kind == SPEC_SERVICE
                         ? INT64_MAX
                         : ledger_parallel(ledger);
    if (pending >= ledger->run.counts[TASK_PENDING] || ready >= enough)
        return 0;
    struct refill refill = { ledger, MAX(enough, READY_TASKS) };
    struct query_args after = { { ledger->backlog_cursor } };
    return store_query(store, QUERY_PENDING_AFTER, after, load_pending_task, &refill, err);
}

static bool load_holder(void *context, void *record)
{
    struct ledger *ledger = context;
    struct task_record *row = record;
    if (custody_is_open(ledger, row) && !ledger_task(ledger, row->id))
        ledger_add_task(ledger, row);
    return true;
}

int persist_load_holders(struct ledger *ledger, struct store *store, struct error *err)
{
    struct query_args after = { { ledger->backlog_cursor } };
    return store_query(store, QUERY_PENDING_AFTER, after, load_holder, ledger, err);
}

static void put_task(struct store *store, struct task *task)
{
    reports_encode(task);
    store_put_task(store, &task->row);
    int64_t tail_from = task->row.log_bytes - LOG_TAIL_BYTES;
    if (tail_from > LOG_HEAD_BYTES)
        store_trim_log(store, task_attempt(task), LOG_HEAD_BYTES, tail_from);
}

static void put_changes(struct ledger *ledger, struct store *store)
{
    store_put_run(store, &ledger->run);
    for (size_t i = 0; i < ledger->log_count; i++)
        store_put_log(store, &ledger->logs[i]);
    for (size_t i = 0; i < ledger->task_count; i++)
        if (ledger->tasks[i]->dirty)
            put_task(store, ledger->tasks[i]);
    for (size_t i = 0; i < ledger->custody.len; i++)
        if (ledger->custody.items[i].dirty)
            store_put_item(store, &ledger->custody.items[i].row);
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (ledger->workers[i]->dirty)
            store_put_worker(store, &ledger->workers[i]->row);
    for (size_t i = 0; i < ledger->departed_count; i++)
        store_delete_worker(store, ledger->departed[i]);
    for (size_t i = 0; i < ledger->event_count; i++)
        store_put_event(store, &ledger->events[i]);
}

static void acknowledge_output(struct ledger *ledger, struct task *task)
{
    struct action action = { ACTION_RECEIPT, task->row.worker, .receipt.id = task_attempt(task) };
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        action.receipt.offsets[stream] = task->row.offsets[stream];
    ledger_act(ledger, action);
    task->unreceipted_bytes = 0;
}

static void mark_saved(struct ledger *ledger)
{
    for (size_t i = ledger->task_count; i-- > 0;) {
        struct task *task = ledger->tasks[i];
        task->dirty = false;
        if (task->row.state == TASK_RUNNING && task->unreceipted_bytes >= RECEIPT_BYTES)
            acknowledge_output(ledger, task);
        bool refundable = task->row.state == TASK_FAILED && blame_needs(ledger, task->row.id);
        if (task_is_finished(task) && !refundable)
            ledger_drop_task(ledger, i);
    }
    for (size_t i = 0; i < ledger->worker_count; i++)
        ledger->workers[i]->dirty = false;
    for (size_t i = 0; i < ledger->event_count; i++)
        event_record_free(&ledger->events[i]);
    custody_mark_saved(ledger);
    ledger->event_count = 0;
    ledger->departed_count = 0;
    ledger->dirty = false;
}

int persist_save(struct ledger *ledger, struct store *store, const struct revision_record *revision,
                 struct error *err)
{
    store_begin(store);
    if (revision)
        store_put_revision(store, revision);
    put_changes(ledger, store);
    ledger_drop_logs(ledger);
    if (store_commit(store, err) < 0)
        return -1;
    mark_saved(ledger);
    return 0;
}

static bool cancel_if_outdated(void *context, void *record)
{
    struct ledger *ledger = context;
    struct task_record *row = record;
    AUTO_JSON json_t *params = json_loads(row->params, 0, NULL);
    if (row->id == PREPARE_TASK || space_allows(&ledger->rules.spec->space, params))
        return true;
    xstrset(&row->reason, "its values are no longer in the file");
    struct task *task = ledger_add_task(ledger, row);
    ledger_set_task_state(ledger, task, TASK_CANCELLED);
    trials_tell(ledger, task);
    probation_restart(ledger, ledger->run.last_task + 1);
    return true;
}

int persist_cancel_outdated(struct ledger *ledger, struct store *store, struct error *err)
{
    while (ledger->task_count > 0)
        ledger_drop_task(ledger, ledger->task_count - 1);
    ledger->backlog_cursor = 0;
    struct query_args all = { 0 };
    if (store_query(store, QUERY_PENDING_AFTER, all, cancel_if_outdated, ledger, err) < 0)
        return -1;
    return store_query(store, QUERY_FAILED, all, cancel_if_outdated, ledger, err);
}

static bool replay_trial(void *context, void *record)
{
    const struct ledger *ledger = context;
    const struct spec *spec = ledger->rules.spec;
    struct task task = { .row = *(const struct task_record *)record };
    task.curve = curve_decode(&task.row.curve);
    trials_tell(ledger, &task);
    curve_free(&task.curve);

    /* A plain grid's cursor stands for the tasks of its own revision, which come last. */
    return task.row.revision < ledger->run.revision || spec->method != METHOD_GRID ||
           spec->try_first || ledger->rules.stopper;
}

int persist_replay_trials(struct ledger *ledger, struct store *store, struct error *err)
{
    struct query_args after = { { PREPARE_TASK } };
    return trials_are_heeded(ledger)
               ? store_query(store, QUERY_TASKS_AFTER, after, replay_trial, ledger, err)
               : 0;
}

static bool note_first_task(void *context, void *record)
{
    int64_t id = ((const struct task_record *)record)->id;
    if (id != PREPARE_TASK)
        *(int64_t *)context = id;
    return id == PREPARE_TASK;
}

int persist_retry_failed(struct ledger *ledger, struct store *store, struct error *err)
{
    for (size_t i = 0; i < ledger->worker_count; i++)
        ledger->workers[i]->strike_count = 0;
    int64_t first = ledger->run.probation_from;
    if (persist_save(ledger, store, NULL, err) < 0 ||
        store_query(store, QUERY_FAILED, (struct query_args){ 0 }, note_first_task, &first, err) <
            0)
        return -1;

    struct run_record run = ledger->run;
    run.counts[TASK_PENDING] += run.counts[TASK_FAILED];
    run.counts[TASK_FAILED] = 0;
    run.items_failed = 0;
    store_begin(store);
    store_move_tasks(store, TASK_FAILED, TASK_PENDING);
    store_reopen_items(store);
    store_put_run(store, &run);
    if (store_commit(store, err) < 0)
        return -1;
    ledger->run = run;
    ledger->backlog_cursor = 0;
    probation_restart(ledger, first);
    custody_retry(ledger);
    return store_query(store, QUERY_ITEMS_IN_PLAY, (struct query_args){ 0 }, load_item, ledger,
                       err);
}
