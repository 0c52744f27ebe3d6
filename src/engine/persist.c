#include "engine/persist.h"

#include "engine/batch/fail_fast.h"
#include "engine/batch/finish_step.h"
#include "engine/batch/leaderboard.h"
#include "engine/batch/redis_items.h"
#include "engine/batch/search_sync.h"
#include "engine/metrics/report_processing.h"
#include "engine/pause/paused_trials.h"
#include "engine/pause/task_pause.h"
#include "engine/worker_health.h"
#include "engine/workload_ops.h"
#include "search/trial_table.h"

#define MIN_REFILL_TASKS 64
#define PAUSED_TASKS_PER_SAVE 64
#define OUTDATED "its values are no longer in the file"

/* An agent is told that it may forget output once there is this much of it. */
#define ACK_BYTES (64 * KIB)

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
static int load_journals(struct engine *engine, size_t first, struct store *store,
                         struct error *err)
{
    for (size_t i = first; i < engine->task_count; i++)
        if (persist_load_journal(store, &engine->tasks[i]->row, err) < 0)
            return -1;
    return 0;
}

/* Runs a query whose visitor adds tasks to the engine, and completes their journals. */
static int load_tasks(struct engine *engine, struct store *store, enum query query, int64_t after,
                      store_visit_fn *visit, void *context, struct error *err)
{
    size_t first = engine->task_count;
    int result = store_query(store, query, (struct query_args){ { after } }, visit, context, err);
    return load_journals(engine, first, store, err) < 0 ? -1 : result;
}

static bool load_worker(void *context, void *record)
{
    engine_add_worker(context, record);
    return true;
}

static bool load_running_task(void *context, void *record)
{
    struct engine *engine = context;
    const struct task *task = engine_add_task(engine, record);
    struct worker *worker = engine_worker(engine, task->row.worker);
    if (worker)
        engine_recount_worker(engine, worker);
    return true;
}

static bool load_item(void *context, void *record)
{
    redis_items_add(context, record);
    return true;
}

int persist_load(struct engine *engine, struct store *store, struct error *err)
{
    struct query_args none = { 0 };
    struct event_record last = { 0 };
    if (store_get(store, QUERY_RUN, 0, &engine->run, err) < 0 ||
        store_query(store, QUERY_WORKERS, none, load_worker, engine, err) < 0 ||
        load_tasks(engine, store, QUERY_RUNNING, 0, load_running_task, engine, err) < 0 ||
        store_query(store, QUERY_ACTIVE_ITEMS, none, load_item, engine, err) < 0 ||
        (store_get(store, QUERY_LAST_EVENT, 0, &last, err) < 0 && err->kind != ERR_NOT_FOUND))
        return -1;
    engine->last_event = last.id;
    engine->stop_grace_ms = STOP_GRACE_MS;
    event_record_free(&last);
    return 0;
}

/* A `prepare` that has ended runs again with all its retries: either it failed before a resume, or
 * an update changed it. */
static int load_prepare(struct engine *engine, struct store *store, struct error *err)
{
    struct task_record row = { 0 };
    if (store_get(store, QUERY_TASK, PREPARE_TASK, &row, err) < 0) {
        if (err->kind != ERR_NOT_FOUND)
            return -1;
        engine_create_task(engine, PREPARE_TASK, json_object());
        return 0;
    }
    struct task *task = engine_add_task(engine, &row);
    if (task_is_finished(task)) {
        task->row.failures = task->row.interruptions = task->row.not_before_ms = 0;
        engine_set_task_state(engine, task, TASK_PENDING);
    }
    return persist_load_journal(store, &task->row, err);
}

struct refill {
    struct engine *engine;
    int64_t wanted;
};

static bool load_pending_task(void *context, void *record)
{
    struct refill *refill = context;
    struct task_record *row = record;
    refill->engine->backlog_cursor = row->id;
    if (!engine_task(refill->engine, row->id)) {
        engine_add_task(refill->engine, row);
        refill->wanted--;
    }
    return refill->wanted > 0;
}

static bool load_if_absent(void *context, void *record)
{
    if (!engine_task(context, ((const struct task_record *)record)->id))
        engine_add_task(context, record);
    return true;
}

int persist_load_task(struct engine *engine, struct store *store, int64_t id, struct error *err)
{
    if (engine_task(engine, id))
        return 0;
    AUTO(task_record_free) struct task_record row = { 0 };
    if (store_get(store, QUERY_TASK, id, &row, err) < 0 ||
        persist_load_journal(store, &row, err) < 0)
        return -1;
    engine_add_task(engine, &row);
    return 0;
}

static int load_finish(struct engine *engine, struct store *store, struct error *err)
{
    if (persist_load_task(engine, store, FINISH_TASK, err) == 0)
        return 0;
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    engine_create_task(engine, FINISH_TASK, json_object());
    return 0;
}

/* The winner may have only just ended, so the changes are saved before it is read. */
static int begin_finish(struct engine *engine, struct store *store, struct error *err)
{
    AUTO(task_record_free) struct task_record winner = { 0 };
    int64_t best = engine_best(engine).task;
    if (!best && engine->rules.spec->finish.needs_winner) {
        finish_step_skip(engine);
        return 0;
    }
    if (persist_save(engine, store, NULL, err) < 0 ||
        (best && store_get(store, QUERY_TASK, best, &winner, err) < 0) ||
        load_finish(engine, store, err) < 0)
        return -1;
    finish_step_begin(engine, engine_task(engine, FINISH_TASK), best ? &winner : NULL);
    return 0;
}

static int review_paused(struct engine *engine, struct store *store, struct error *err)
{
    for (int64_t count = 1;; count++) {
        AUTO(buf_free) struct buf reason = { 0 };
        int64_t id = paused_trials_choose(engine, &reason);
        if (!id)
            return 0;
        if (persist_load_task(engine, store, id, err) < 0)
            return -1;
        if (reason.len > 0)
            task_pause_give_up(engine, engine_task(engine, id), reason.data);
        else
            task_pause_resume(engine, engine_task(engine, id));
        if (count % PAUSED_TASKS_PER_SAVE == 0 && persist_save(engine, store, NULL, err) < 0)
            return -1;
    }
}

int persist_refill(struct engine *engine, struct store *store, int64_t now_ms, struct error *err)
{
    finish_step_postpone_if_needed(engine);
    if (!engine_is_active(engine) || engine_is_halting(engine))
        return 0;
    if (engine_needs_prepare(engine))
        return engine_task(engine, PREPARE_TASK) ? 0 : load_prepare(engine, store, err);
    if (engine_is_finishing(engine))
        return load_finish(engine, store, err);
    if (finish_step_is_due(engine))
        return begin_finish(engine, store, err);
    if (paused_trials_begin_review(engine, now_ms) && review_paused(engine, store, err) < 0)
        return -1;

    int64_t pending = 0;
    int64_t ready = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task_record *row = &engine->tasks[i]->row;
        bool is_pending = row->state == TASK_PENDING && !task_is_auxiliary(row);
        pending += is_pending;
        ready += is_pending && row->not_before_ms <= now_ms;
    }
    int64_t enough = engine_workload(engine)->pending_window(engine);
    if (pending >= engine->run.counts[TASK_PENDING] || ready >= enough)
        return 0;
    /* Added tasks start first, however many others wait before them in the store. */
    if (engine->backlog_cursor == 0 && engine->run.batch.added_tasks > 0 &&
        load_tasks(engine, store, QUERY_PENDING_ADDED, 0, load_if_absent, engine, err) < 0)
        return -1;
    struct refill refill = { engine, MAX(enough, MIN_REFILL_TASKS) };
    return load_tasks(engine, store, QUERY_PENDING_AFTER, engine->backlog_cursor, load_pending_task,
                      &refill, err);
}

static bool load_if_item_is_open(void *context, void *record)
{
    struct engine *engine = context;
    struct task_record *row = record;
    if (redis_items_is_open(engine, row) && !engine_task(engine, row->id))
        engine_add_task(engine, row);
    return true;
}

int persist_load_redis_tasks(struct engine *engine, struct store *store, struct error *err)
{
    return load_tasks(engine, store, QUERY_PENDING_AFTER, engine->backlog_cursor,
                      load_if_item_is_open, engine, err);
}

static struct buf borrow_suffix(const struct buf *bytes, size_t start)
{
    return bytes->len > start ? (struct buf){ bytes->data + start, .len = bytes->len - start }
                              : (struct buf){ 0 };
}

static const struct buf *journal_of(const struct task *task)
{
    return task->is_open ? &task->journal.bytes : &task->row.journal;
}

/* Returns how many bytes of the journal are in stored pieces: before a save those that are still
 * valid, and after it the new ones too. */
static size_t count_stored(const struct task *task, bool after_save)
{
    size_t stored = (size_t)task->row.journal_stored;
    size_t len = journal_of(task)->len;
    stored = task->is_open && task->journal.unchanged < stored ? 0 : stored;
    return after_save && len >= stored + JOURNAL_PIECE_BYTES ? len : stored;
}

static void put_task(const struct engine *engine, struct store *store, struct task *task)
{
    report_processing_encode(engine, task);
    struct task_record row = task->row;
    size_t stored = count_stored(task, false);
    if (stored < (size_t)row.journal_stored)
        store_delete_journal(store, row.id);
    row.journal_stored = (int64_t)count_stored(task, true);
    row.journal = borrow_suffix(journal_of(task), (size_t)row.journal_stored);
    if ((size_t)row.journal_stored > stored)
        store_put_journal(store,
                          &(struct journal_record){ row.id, (int64_t)stored,
                                                    borrow_suffix(journal_of(task), stored) });
    store_put_task(store, &row);
    int64_t tail_from = task->row.log_bytes - LOG_TAIL_BYTES;
    if (tail_from > LOG_HEAD_BYTES)
        store_trim_log(store, task_attempt(task), LOG_HEAD_BYTES, tail_from);
}

static void put_changes(struct engine *engine, struct store *store)
{
    store_put_run(store, &engine->run);
    for (size_t i = 0; i < engine->log_count; i++)
        store_put_log(store, &engine->logs[i]);
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->dirty)
            put_task(engine, store, engine->tasks[i]);
    for (size_t i = 0; i < engine->batch.redis_items.len; i++)
        if (engine->batch.redis_items.items[i].dirty)
            store_put_item(store, &engine->batch.redis_items.items[i].row);
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i]->dirty)
            store_put_worker(store, &engine->workers[i]->row);
    for (size_t i = 0; i < engine->departed_count; i++)
        store_delete_worker(store, engine->departed[i]);
    for (size_t i = 0; i < engine->event_count; i++)
        store_put_event(store, &engine->events[i]);
}

static void acknowledge_output(struct engine *engine, struct task *task)
{
    struct action action = { ACTION_ACK, task->row.worker, .ack.id = task_attempt(task) };
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        action.ack.offsets[stream] = task->row.offsets[stream];
    engine_add_action(engine, action);
    task->unacked_bytes = 0;
}

static void mark_saved(struct engine *engine)
{
    for (size_t i = engine->task_count; i-- > 0;) {
        struct task *task = engine->tasks[i];
        if (task->dirty) {
            task->row.journal_stored = (int64_t)count_stored(task, true);
            task->journal.unchanged = task->journal.bytes.len;
        }
        task->dirty = false;
        if (task->row.state == TASK_RUNNING && task->unacked_bytes >= ACK_BYTES)
            acknowledge_output(engine, task);
        bool refundable =
            task->row.state == TASK_FAILED && worker_health_may_refund(engine, task->row.id);
        if ((task_is_finished(task) && !refundable) || task->row.state == TASK_PAUSED)
            engine_drop_task(engine, i);
    }
    for (size_t i = 0; i < engine->worker_count; i++)
        engine->workers[i]->dirty = false;
    for (size_t i = 0; i < engine->event_count; i++)
        event_record_free(&engine->events[i]);
    redis_items_mark_saved(engine);
    engine->event_count = 0;
    engine->departed_count = 0;
    engine->dirty = false;
}

int persist_save(struct engine *engine, struct store *store, const struct revision_record *revision,
                 struct error *err)
{
    store_begin(store);
    if (revision)
        store_put_revision(store, revision);
    put_changes(engine, store);
    engine_drop_logs(engine);
    if (store_commit(store, err) < 0)
        return -1;
    mark_saved(engine);
    return 0;
}

bool persist_is_outdated(const struct engine *engine, const struct task_record *row)
{
    AUTO_JSON json_t *params = json_loads(row->params, 0, NULL);
    const struct space *space = &engine->rules.spec->space;
    return !task_is_auxiliary(row) &&
           !(row->is_added ? space_has_parameters(space, params) : space_allows(space, params));
}

static bool cancel_if_outdated(void *context, void *record)
{
    struct engine *engine = context;
    struct task_record *row = record;
    if (!persist_is_outdated(engine, row))
        return true;
    xstrset(&row->reason, OUTDATED);
    struct task *task = engine_add_task(engine, row);
    engine_set_task_state(engine, task, TASK_CANCELLED);
    search_sync_update(engine, task);
    fail_fast_restart(engine, engine->run.last_task + 1);
    return true;
}

static bool load_if_it_cannot_stay_paused(void *context, void *record)
{
    struct engine *engine = context;
    if (task_is_paused_by_hand(record))
        return true;
    if (engine->rules.spec->stopping.kind != STOPPING_AUTO || persist_is_outdated(engine, record))
        engine_add_task(engine, record);
    return true;
}

static int end_outdated_pauses(struct engine *engine, struct store *store, struct error *err)
{
    size_t first = engine->task_count;
    if (engine->run.counts[TASK_PAUSED] > 0 &&
        load_tasks(engine, store, QUERY_PAUSED_AFTER, 0, load_if_it_cannot_stay_paused, engine,
                   err) < 0)
        return -1;
    for (size_t i = first; i < engine->task_count; i++) {
        struct task *task = engine->tasks[i];
        if (persist_is_outdated(engine, &task->row))
            task_pause_give_up(engine, task, OUTDATED);
        else
            task_pause_resume(engine, task);
    }
    return 0;
}

int persist_cancel_outdated(struct engine *engine, struct store *store, struct error *err)
{
    for (size_t i = engine->task_count; i-- > 0;)
        if (engine->tasks[i]->row.state != TASK_RUNNING)
            engine_drop_task(engine, i);
    engine->backlog_cursor = 0;
    if (end_outdated_pauses(engine, store, err) < 0 ||
        load_tasks(engine, store, QUERY_PENDING_AFTER, 0, cancel_if_outdated, engine, err) < 0)
        return -1;
    return load_tasks(engine, store, QUERY_FAILED, 0, cancel_if_outdated, engine, err);
}

static bool replay_trial(void *context, void *record)
{
    const struct engine *engine = context;
    const struct task_record *row = record;
    search_sync_replay(engine, row);
    return search_sync_need_replay(engine, row->revision);
}

static void estimate_losses(void *stopper, const int64_t *ids, double *losses, size_t len)
{
    stopper_estimate(stopper, ids, losses, len);
}

int persist_replay_trials(struct engine *engine, struct store *store, struct error *err)
{
    struct query_args after = { { FIRST_TASK - 1 } };
    trial_table_free(engine->batch.trials);
    engine->batch.trials = trial_table_new(engine->rules.spec);
    leaderboard_free(engine->batch.leaderboard);
    engine->batch.leaderboard = leaderboard_new(engine->rules.spec);
    if (stopper_can_estimate(engine->rules.stopper))
        task_source_use_estimator(
            engine->rules.source,
            (struct loss_estimator){ estimate_losses, engine->rules.stopper });
    enum query query =
        search_sync_need_whole_tasks(engine) ? QUERY_TASKS_AFTER : QUERY_RESULTS_AFTER;
    return search_sync_need_replay(engine, 0)
               ? store_query(store, query, after, replay_trial, engine, err)
               : 0;
}

static bool find_first_task(void *context, void *record)
{
    const struct task_record *row = record;
    if (task_is_auxiliary(row))
        return true;
    *(int64_t *)context = row->id;
    return false;
}

int persist_retry_failed(struct engine *engine, struct store *store, struct error *err)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        engine->workers[i]->health.failure_count = 0;
    int64_t first = engine->run.batch.fail_fast_from;
    if (persist_save(engine, store, NULL, err) < 0 ||
        store_query(store, QUERY_FAILED, (struct query_args){ 0 }, find_first_task, &first, err) <
            0)
        return -1;

    xstrset(&engine->run.batch.lines.ambiguous_lines, NULL);
    struct run_record run = engine->run;
    run.counts[TASK_PENDING] += run.counts[TASK_FAILED];
    run.counts[TASK_FAILED] = 0;
    run.batch.items_failed = 0;
    store_begin(store);
    store_move_tasks(store, TASK_FAILED, TASK_PENDING);
    store_reopen_items(store);
    store_put_run(store, &run);
    if (store_commit(store, err) < 0)
        return -1;
    engine->run = run;
    engine->backlog_cursor = 0;
    fail_fast_restart(engine, first);
    redis_items_retry(engine);
    search_sync_on_retry(engine);
    return store_query(store, QUERY_ACTIVE_ITEMS, (struct query_args){ 0 }, load_item, engine, err);
}
