#include "engine/state.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "engine/batch/batching.h"
#include "engine/batch/redis_items.h"
#include "spec/sweep/sweep_controls.h"

void task_drop_ranks(struct task *task)
{
    for (size_t i = 0; i < task->rank_count; i++) {
        struct rank *rank = &task->ranks[i];
        free(rank->detail);
        free(rank->commit_failure);
        buf_free(&rank->last_words);
        strlist_free(&rank->masks);
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            buf_free(&rank->lines[stream]);
    }
    free(STEAL(task->ranks));
    task->rank_count = 0;
}

void task_free(struct task *task)
{
    if (!task)
        return;
    task_drop_ranks(task);
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        metric_reader_free(task->readers[stream]);
    strlist_free(&task->masks);
    task_record_free(&task->row);
    journal_free(&task->journal);
    series_free(&task->series);
    trial_words_free(&task->words);
    free(task->unread);
    free(task);
}

static void worker_free(struct worker *worker)
{
    worker_record_free(&worker->row);
    free(worker->waiting);
    free(worker->gpu_trouble);
    free(worker->unready);
    free(worker->address);
    free(worker);
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->setback_count; i++)
        free(ledger->setbacks[i].text);
    for (size_t i = 0; i < ledger->task_count; i++)
        task_free(ledger->tasks[i]);
    for (size_t i = 0; i < ledger->worker_count; i++)
        worker_free(ledger->workers[i]);
    for (size_t i = 0; i < ledger->event_count; i++)
        event_record_free(&ledger->events[i]);
    for (size_t i = 0; i < ledger->custody.len; i++)
        item_record_free(&ledger->custody.items[i].row);
    ledger_drop_logs(ledger);
    run_record_free(&ledger->run);
    free(ledger->tasks);
    free(ledger->workers);
    free(ledger->actions.items);
    free(ledger->events);
    free(ledger->logs);
    free(ledger->departed);
    free(ledger->custody.items);
    strlist_free(&ledger->intake.ready);
    free(ledger->intake.waiting);
    scaling_memory_free(&ledger->autoscaler.memory);
    free(ledger->autoscaler.held);
    free(ledger->gathering.cause);
    *ledger = (struct ledger){ 0 };
}

struct task *ledger_task(const struct ledger *ledger, int64_t id)
{
    for (size_t i = 0; i < ledger->task_count; i++)
        if (ledger->tasks[i]->row.id == id)
            return ledger->tasks[i];
    return NULL;
}

struct worker *ledger_worker(const struct ledger *ledger, int64_t id)
{
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (ledger->workers[i]->row.id == id)
            return ledger->workers[i];
    return NULL;
}

struct task *ledger_current(const struct ledger *ledger, int64_t worker, struct attempt_id id)
{
    struct task *task = ledger_task(ledger, id.task);
    const struct worker *holder = ledger_worker(ledger, worker);
    bool current = task && task->row.state == TASK_RUNNING && task->row.attempts == id.number &&
                   task->row.worker == worker && holder && holder->row.state != WORKER_DOOMED;
    return current ? task : NULL;
}

struct task *ledger_replica(const struct ledger *ledger, const struct worker *worker)
{
    for (size_t i = 0; i < ledger->task_count; i++)
        if (ledger->tasks[i]->row.worker == worker->row.id && !task_is_finished(ledger->tasks[i]))
            return ledger->tasks[i];
    return NULL;
}

struct task *task_new(struct task_record *row)
{
    struct task *task = xmalloc(sizeof(*task));
    *task = (struct task){ .row = *row, .cancel_grace_ms = NEVER_MS };
    *row = (struct task_record){ 0 };
    return task;
}

struct task *ledger_add_task(struct ledger *ledger, struct task_record *row)
{
    struct task *task = task_new(row);
    PUSH(ledger->tasks, ledger->task_count, task);
    return task;
}

struct worker *ledger_add_worker(struct ledger *ledger, struct worker_record *row)
{
    struct worker *worker = xmalloc(sizeof(*worker));
    *worker = (struct worker){ .row = *row };
    *row = (struct worker_record){ 0 };
    PUSH(ledger->workers, ledger->worker_count, worker);
    return worker;
}

struct task *ledger_create_task(struct ledger *ledger, int64_t id, json_t *params)
{
    struct task_record row = {
        .id = id,
        .state = TASK_PENDING,
        .revision = ledger->run.revision,
        .params = json_format(params),
        .value = NAN,
        .metrics = xstrdup("{}"),
        .assessment = { .score = NAN,
                        .reached = NAN,
                        .best_step = NAN,
                        .last_value = NAN,
                        .last_step = NAN },
        .has_journal = true,
    };
    json_decref(params);
    struct task *task = ledger_add_task(ledger, &row);
    ledger->run.counts[TASK_PENDING] += id != PREPARE_TASK;
    ledger_touch(ledger, task);
    return task;
}

void ledger_drop_task(struct ledger *ledger, size_t index)
{
    task_free(ledger->tasks[index]);
    ledger->task_count--;
    memmove(&ledger->tasks[index], &ledger->tasks[index + 1],
            (ledger->task_count - index) * sizeof(struct task *));
}

void ledger_drop_worker(struct ledger *ledger, struct worker *worker)
{
    size_t kept = 0;
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (ledger->workers[i] != worker)
            ledger->workers[kept++] = ledger->workers[i];
    ledger->worker_count = kept;
    PUSH(ledger->departed, ledger->departed_count, worker->row.id);
    ledger->dirty = true;
    worker_free(worker);
}

void ledger_drop_logs(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->log_count; i++)
        log_record_free(&ledger->logs[i]);
    ledger->log_count = 0;
    ledger->log_bytes = 0;
}

void ledger_touch(struct ledger *ledger, struct task *task)
{
    task->dirty = true;
    ledger->dirty = true;
}

static void count_items(struct ledger *ledger, const struct task_record *task, int sign)
{
    struct run_record *run = &ledger->run;
    custody_count(ledger, task, sign);
    if (task->state == TASK_FAILED)
        run->items_failed += sign * task->item_count;
    else if (task->state == TASK_SUCCEEDED || task->state == TASK_DIVERGED)
        run->items_done += sign * task->item_count;
}

void ledger_set_task_state(struct ledger *ledger, struct task *task, enum task_state state)
{
    if (task->row.id != PREPARE_TASK) {
        ledger->run.counts[task->row.state]--;
        ledger->run.counts[state]++;
    }
    count_items(ledger, &task->row, -1);
    task->row.state = state;
    count_items(ledger, &task->row, 1);
    ledger_touch(ledger, task);
    for (size_t i = 0; i < ledger->worker_count; i++)
        if (worker_leader(ledger->workers[i]) == task->row.worker)
            ledger_recount(ledger, ledger->workers[i]);
}

static bool runs_on(const struct task *task, const struct worker *worker)
{
    return task->row.state == TASK_RUNNING && task->row.worker == worker_leader(worker);
}

void ledger_recount(struct ledger *ledger, struct worker *worker)
{
    worker->busy = 0;
    worker->crowd = 0;
    for (size_t i = 0; i < ledger->task_count; i++) {
        const struct task *task = ledger->tasks[i];
        if (!runs_on(task, worker))
            continue;
        worker->busy++;
        if (task->row.crowd && (!worker->crowd || task->row.crowd < worker->crowd))
            worker->crowd = task->row.crowd;
    }
    for (size_t i = 0; i < ledger->task_count && worker->busy > 1; i++)
        if (runs_on(ledger->tasks[i], worker))
            ledger->tasks[i]->most_crowded = MAX(ledger->tasks[i]->most_crowded, worker->busy);
}

void ledger_set_worker_state(struct ledger *ledger, struct worker *worker, enum worker_state state)
{
    worker->row.state = state;
    worker->dirty = true;
    ledger->dirty = true;
}

void ledger_act(struct ledger *ledger, struct action action)
{
    PUSH(ledger->actions.items, ledger->actions.len, action);
}

void ledger_discard(struct ledger *ledger, struct folder_id folder)
{
    if (folder.number)
        ledger_act(ledger, (struct action){ .kind = ACTION_DISCARD, .discard = folder });
}

void ledger_record(struct ledger *ledger, struct event_record event)
{
    event.id = ++ledger->last_event;
    event.revision = ledger->run.revision;
    PUSH(ledger->events, ledger->event_count, event);
    ledger->dirty = true;
}

void ledger_notice(struct ledger *ledger, int64_t now_ms, const char *format, ...)
{
    struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    ledger_record(ledger, (struct event_record){
                              .at_ms = now_ms, .task = NO_TASK, .text = buf_steal(&text) });
}

void ledger_add_setback(struct ledger *ledger, int64_t now_ms, const char *text)
{
    struct setback *setbacks = ledger->setbacks;
    if (ledger->setback_count == MAX_SETBACKS) {
        free(setbacks[0].text);
        memmove(setbacks, setbacks + 1, --ledger->setback_count * sizeof(*setbacks));
    }
    setbacks[ledger->setback_count++] = (struct setback){ xstrdup(text), now_ms };
    ledger->dirty = true;
}

void ledger_halt(struct ledger *ledger, enum run_state state, const char *reason, int64_t grace_ms)
{
    if (!ledger_is_active(ledger))
        return;
    if (ledger_is_halting(ledger)) {
        ledger->stop_grace_ms = MIN(ledger->stop_grace_ms, grace_ms);
        return;
    }
    ledger->stop_grace_ms = grace_ms;
    ledger->run.halt_as = state;
    xstrset(&ledger->run.reason, reason);
    ledger->dirty = true;
}

bool ledger_is_active(const struct ledger *ledger)
{
    return ledger->run.state == RUN_STARTING || ledger->run.state == RUN_RUNNING;
}

bool ledger_is_halting(const struct ledger *ledger)
{
    return ledger->run.halt_as != RUN_RUNNING;
}

bool ledger_reached_target(const struct ledger *ledger)
{
    const struct spec_metric *metric = &ledger->rules.spec->metric;
    return metric->has_target && ledger->run.best_task &&
           !value_is_better(metric->target, ledger->run.best_value, metric->maximize);
}

bool ledger_needs_listing(const struct ledger *ledger)
{
    return spec_needs_listing(ledger->rules.spec) && !ledger->run.listed;
}

bool ledger_needs_prepare(const struct ledger *ledger)
{
    return (ledger->rules.spec->has_prepare && !ledger->run.prepared) ||
           ledger_needs_listing(ledger);
}

bool ledger_is_eligible(const struct ledger *ledger, const struct task *task)
{
    return task->row.state == TASK_PENDING &&
           (task->row.id == PREPARE_TASK) == ledger_needs_prepare(ledger);
}

const char *ledger_spent_budget(const struct ledger *ledger)
{
    const struct run_record *run = &ledger->run;
    const struct spec_budget used = { run->elapsed_ms, (double)run->gpu_ms / HOUR_MS,
                                      run->counts[TASK_FAILED] };
    return guidance_spent_budget(&ledger->rules.spec->budget, used);
}

int64_t ledger_sharers(const struct ledger *ledger)
{
    const struct spec_resources *resources = &ledger->rules.spec->resources;
    return MAX(resources->gpu_auto ? ledger->run.packing : resources->sharers, 1);
}

int64_t ledger_autoscaled(const struct ledger *ledger)
{
    const struct spec_autoscale *autoscale = &ledger->rules.spec->autoscale;
    return MIN(MAX(ledger->run.autoscaled, autoscale->min), autoscale->max);
}

int64_t ledger_wanted_parallel(const struct ledger *ledger)
{
    const struct spec *spec = ledger->rules.spec;
    if (spec->chain)
        return 1;
    if (spec->autoscale.max)
        return ledger_autoscaled(ledger) * ledger_sharers(ledger);
    int64_t asked = ledger->run.scale ? ledger->run.scale : spec->parallel;
    return asked ? asked : ledger->rules.default_workers * ledger_sharers(ledger);
}

int64_t ledger_parallel(const struct ledger *ledger)
{
    const struct spec *spec = ledger->rules.spec;
    int64_t wanted = ledger_wanted_parallel(ledger);
    int64_t workers = ledger->rules.max_workers;

    /* Until it is known how many share a GPU, it takes only those that it is sure to need. */
    if (spec->resources.gpu_auto && !ledger->run.packing && (ledger->run.scale || spec->parallel))
        workers = MIN(workers, (wanted + SPEC_MAX_SHARERS - 1) / SPEC_MAX_SHARERS);
    int64_t allowed = spec->max_parallel ? spec->max_parallel : SPEC_MAX_PARALLEL;
    return MIN(wanted, MIN(workers * ledger_sharers(ledger), allowed));
}

int64_t ledger_unmade(const struct ledger *ledger)
{
    if (ledger_reached_target(ledger) || ledger_spent_budget(ledger) ||
        ledger->rules.spec->kind == SPEC_SERVICE)
        return 0;
    int64_t left = ledger->rules.spec->kind == SPEC_QUEUE
                       ? intake_unmade(ledger)
                       : source_remaining(ledger->rules.source, ledger->run.cursor);
    int64_t cap = ledger->rules.spec->run_cap;
    int64_t used = ledger->run.last_task - ledger->run.counts[TASK_CANCELLED];
    return cap ? MIN(left, MAX(cap - used, 0)) : left;
}

struct attempt_id task_attempt(const struct task *task)
{
    return (struct attempt_id){ task->row.id, task->row.attempts };
}

bool task_is_finished(const struct task *task)
{
    return task->row.state != TASK_PENDING && task->row.state != TASK_RUNNING;
}
