#include "engine/persist.h"

#include "engine/batch/fail_fast.h"
#include "engine/batch/redis_items.h"
#include "engine/batch/trials.h"
#include "engine/metrics/reports.h"
#include "engine/worker_health.h"

#define READY_TASKS 64

/* An agent is told that it may forget output once there is this much of it. */
#define RECEIPT_BYTES (64 * KIB)

/* A journal's newest bytes are rewritten with the task's row, until there are this many. */
#define JOURNAL_PIECE_BYTES ((size_t)(8 * KIB))

static bool add_journal_piece(void *out, void *record)
{
    const struct journal_record *piece = record;
    buf_add(out, piece->data.data, piece->data.len);
    return true;
}

int persist_load_journal(struct store *store, struct task_record *row, struct error *err)
{
    AUTO(buf_free) struct buf whole = { 0 };
    if (row->journal_stored == 0)
        return 0;
    if (store_query(store, QUERY_JOURNAL, (struct query_args){ { row->id } }, add_journal_piece,
                    &whole, err) < 0)
        return -1;
    buf_add(&whole, buf_str(&row->journal), row->journal.len);
    struct buf rest = row->journal;
    row->journal = whole;
    whole = rest;
    return 0;
}

/* Tasks come from the store without the stored pieces of their journals. This adds those, for the
 * tasks from `first` on. */
static int load_journals(struct ledger *ledger, size_t first, struct store *store,
                         struct error *err)
{
    for (size_t i = first; i < ledger->task_count; i++)
        if (persist_load_journal(store, &ledger->tasks[i]->row, err) < 0)
            return -1;
    return 0;
}

/* For a query whose visitor adds tasks to the ledger. */
static int load_tasks(struct ledger *ledger, struct store *store, enum query query, int64_t after,
                      store_visit_fn *visit, void *context, struct error *err)
{
    size_t first = ledger->task_count;
    int result = store_query(store, query, (struct query_args){ { after } }, visit, context, err);
    return load_journals(ledger, first, store, err) < 0 ? -1 : result;
}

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
        load_tasks(ledger, store, QUERY_RUNNING, 0, load_running_task, ledger, err) < 0 ||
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
    return persist_load_journal(store, &task->row, err);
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
    return load_tasks(ledger, store, QUERY_PENDING_AFTER, ledger->backlog_cursor, load_pending_task,
                      &refill, err);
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
    return load_tasks(ledger, store, QUERY_PENDING_AFTER, ledger->backlog_cursor, load_holder,
                      ledger, err);
}

static struct buf borrow_from(const struct buf *bytes, size_t start)
{
    return bytes->len > start ? (struct buf){ bytes->data + start, .len = bytes->len - start }
                              : (struct buf){ 0 };
}

static const struct buf *journal_of(const struct task *task)
{
    return task->is_open ? &task->journal.bytes : &task->row.journal;
}

/* How much of the journal is in pieces: before a save, as far as those still hold, and after it. */
static size_t count_stored(const struct task *task, bool after_save)
{
    size_t stored = (size_t)task->row.journal_stored;
    size_t len = journal_of(task)->len;
    stored = task->is_open && task->journal.unchanged < stored ? 0 : stored;
    return after_save && len >= stored + JOURNAL_PIECE_BYTES ? len : stored;
}

static void put_task(const struct ledger *ledger, struct store *store, struct task *task)
{
    reports_encode(ledger, task);
    struct task_record row = task->row;
    size_t stored = count_stored(task, false);
    if (stored < (size_t)row.journal_stored)
        store_delete_journal(store, row.id);
    row.journal_stored = (int64_t)count_stored(task, true);
    row.journal = borrow_from(journal_of(task), (size_t)row.journal_stored);
    if ((size_t)row.journal_stored > stored)
        store_put_journal(store, &(struct journal_record){ row.id, (int64_t)stored,
                                                           borrow_from(journal_of(task), stored) });
    store_put_task(store, &row);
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
            put_task(ledger, store, ledger->tasks[i]);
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
        if (task->dirty) {
            task->row.journal_stored = (int64_t)count_stored(task, true);
            task->journal.unchanged = task->journal.bytes.len;
        }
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
    if (load_tasks(ledger, store, QUERY_PENDING_AFTER, 0, cancel_if_outdated, ledger, err) < 0)
        return -1;
    return load_tasks(ledger, store, QUERY_FAILED, 0, cancel_if_outdated, ledger, err);
}

static bool replay_trial(void *context, void *record)
{
    const struct ledger *ledger = context;
    const struct spec *spec = ledger->rules.spec;
    const struct task_record *row = record;
    trials_replay(ledger, row);

    /* A plain grid's cursor stands for the tasks of its own revision, which come last. */
    return row->revision < ledger->run.revision || spec->method != METHOD_GRID || spec->try_first ||
           ledger->rules.stopper;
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

    xstrset(&ledger->run.lines.rivals, NULL);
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
