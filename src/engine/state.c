#include "engine/state.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "engine/batch/leaderboard.h"
#include "engine/batch/search_budget.h"
#include "engine/packing/packing_state.h"
#include "engine/workload_ops.h"
#include "search/trial_table.h"
#include "spec/sweep/sweep_controls.h"

static void worker_free(struct worker *worker)
{
    worker_record_free(&worker->row);
    free(worker->waiting);
    free(worker->gpu_error);
    strlist_free(&worker->host.variables);
    free(worker->replica.not_ready_reason);
    free(worker->address);
    free(worker);
}

void engine_free(struct engine *engine)
{
    for (size_t i = 0; i < engine->disruption_count; i++)
        free(engine->disruptions[i].text);
    for (size_t i = 0; i < engine->task_count; i++)
        task_free(engine->tasks[i]);
    for (size_t i = 0; i < engine->worker_count; i++)
        worker_free(engine->workers[i]);
    for (size_t i = 0; i < engine->event_count; i++)
        event_record_free(&engine->events[i]);
    engine_drop_logs(engine);
    run_record_free(&engine->run);
    free(engine->tasks);
    free(engine->workers);
    free(engine->actions.items);
    free(engine->events);
    free(engine->logs);
    free(engine->departed);
    strlist_free(&engine->worker_notices);
    batch_state_free(&engine->batch);
    packing_free(engine->packing);
    scaling_history_free(&engine->autoscaler.history);
    free(engine->autoscaler.hold_reason);
    free(engine->sleep.expiry_text);
    free(engine->gang_backoff.cause);
    gpu_quota_free(&engine->sharing.quota);
    free(engine->sharing.backoff.cause);
    *engine = (struct engine){ 0 };
}

struct task *engine_task(const struct engine *engine, int64_t id)
{
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->row.id == id)
            return engine->tasks[i];
    return NULL;
}

struct worker *engine_worker(const struct engine *engine, int64_t id)
{
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i]->row.id == id)
            return engine->workers[i];
    return NULL;
}

struct task *engine_current_task(const struct engine *engine, int64_t worker, struct attempt_id id)
{
    struct task *task = engine_task(engine, id.task);
    const struct worker *owner = engine_worker(engine, worker);
    bool current = task && task->row.state == TASK_RUNNING && task->row.attempts == id.number &&
                   task->row.worker == worker && owner && owner->row.state != WORKER_LOST;
    return current ? task : NULL;
}

struct task *engine_replica(const struct engine *engine, const struct worker *worker)
{
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->row.worker == worker->row.id && !task_is_finished(engine->tasks[i]))
            return engine->tasks[i];
    return NULL;
}

struct task *engine_add_task(struct engine *engine, struct task_record *row)
{
    struct task *task = task_new(row);
    PUSH(engine->tasks, engine->task_count, task);
    return task;
}

struct worker *engine_add_worker(struct engine *engine, struct worker_record *row)
{
    struct worker *worker = xmalloc(sizeof(*worker));
    *worker = (struct worker){ .row = *row };
    *row = (struct worker_record){ 0 };
    PUSH(engine->workers, engine->worker_count, worker);
    return worker;
}

struct task *engine_create_task(struct engine *engine, int64_t id, json_t *params)
{
    struct task_record row = {
        .id = id,
        .state = TASK_PENDING,
        .revision = engine->run.revision,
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
    struct task *task = engine_add_task(engine, &row);
    engine->run.counts[TASK_PENDING] += !task_is_auxiliary(&task->row);
    engine_mark_dirty(engine, task);
    return task;
}

void engine_drop_task(struct engine *engine, size_t index)
{
    task_free(engine->tasks[index]);
    engine->task_count--;
    memmove(&engine->tasks[index], &engine->tasks[index + 1],
            (engine->task_count - index) * sizeof(struct task *));
}

void engine_drop_worker(struct engine *engine, struct worker *worker)
{
    size_t kept = 0;
    for (size_t i = 0; i < engine->worker_count; i++)
        if (engine->workers[i] != worker)
            engine->workers[kept++] = engine->workers[i];
    engine->worker_count = kept;
    PUSH(engine->departed, engine->departed_count, worker->row.id);
    engine->dirty = true;
    worker_free(worker);
}

void engine_drop_logs(struct engine *engine)
{
    for (size_t i = 0; i < engine->log_count; i++)
        log_record_free(&engine->logs[i]);
    engine->log_count = 0;
    engine->log_bytes = 0;
}

void engine_mark_dirty(struct engine *engine, struct task *task)
{
    task->dirty = true;
    engine->dirty = true;
}

void engine_set_task_state(struct engine *engine, struct task *task, enum task_state state)
{
    if (!task_is_auxiliary(&task->row)) {
        engine->run.counts[task->row.state]--;
        engine->run.counts[state]++;
    }
    engine_workload(engine)->count_task(engine, &task->row, -1);
    task->row.state = state;
    engine_workload(engine)->count_task(engine, &task->row, 1);
    engine_mark_dirty(engine, task);
    for (size_t i = 0; i < engine->worker_count; i++)
        if (worker_leader(engine->workers[i]) == task->row.worker)
            engine_recount_worker(engine, engine->workers[i]);
}

static bool runs_on(const struct task *task, const struct worker *worker)
{
    return task->row.state == TASK_RUNNING && task->row.worker == worker_leader(worker);
}

void engine_recount_worker(struct engine *engine, struct worker *worker)
{
    worker->busy = 0;
    worker->max_colocated = 0;
    for (size_t i = 0; i < engine->task_count; i++) {
        const struct task *task = engine->tasks[i];
        if (!runs_on(task, worker))
            continue;
        worker->busy++;
        if (task->row.max_colocated &&
            (!worker->max_colocated || task->row.max_colocated < worker->max_colocated))
            worker->max_colocated = task->row.max_colocated;
    }
    for (size_t i = 0; i < engine->task_count && worker->busy > 1; i++)
        if (runs_on(engine->tasks[i], worker))
            engine->tasks[i]->peak_colocated = MAX(engine->tasks[i]->peak_colocated, worker->busy);
}

void engine_set_worker_state(struct engine *engine, struct worker *worker, enum worker_state state)
{
    worker->row.state = state;
    worker->dirty = true;
    engine->dirty = true;
}

void engine_add_action(struct engine *engine, struct action action)
{
    PUSH(engine->actions.items, engine->actions.len, action);
}

void engine_discard(struct engine *engine, struct folder_id folder)
{
    if (folder.number)
        engine_add_action(engine, (struct action){ .kind = ACTION_DISCARD, .discard = folder });
}

void engine_add_event(struct engine *engine, struct event_record event)
{
    event.id = ++engine->last_event;
    event.revision = engine->run.revision;
    PUSH(engine->events, engine->event_count, event);
    engine->dirty = true;
}

void engine_notice(struct engine *engine, int64_t now_ms, const char *format, ...)
{
    struct buf text = { 0 };
    va_list args;
    va_start(args, format);
    buf_vaddf(&text, format, args);
    va_end(args);
    engine_add_event(engine, (struct event_record){
                                 .at_ms = now_ms, .task = NO_TASK, .text = buf_steal(&text) });
}

void engine_add_disruption(struct engine *engine, int64_t now_ms, const char *text)
{
    struct disruption *disruptions = engine->disruptions;
    if (engine->disruption_count == MAX_DISRUPTIONS) {
        free(disruptions[0].text);
        memmove(disruptions, disruptions + 1, --engine->disruption_count * sizeof(*disruptions));
    }
    disruptions[engine->disruption_count++] = (struct disruption){ xstrdup(text), now_ms };
    engine->dirty = true;
}

void engine_halt(struct engine *engine, enum run_state state, const char *reason, int64_t grace_ms)
{
    if (!engine_is_active(engine))
        return;
    if (engine_is_halting(engine)) {
        engine->stop_grace_ms = MIN(engine->stop_grace_ms, grace_ms);
        return;
    }
    engine->stop_grace_ms = grace_ms;
    engine->run.halt_as = state;
    xstrset(&engine->run.reason, reason);
    engine->dirty = true;
}

void engine_finish(struct engine *engine, enum run_state state)
{
    engine->run.state = state;
    engine->run.halt_as = RUN_RUNNING;
    engine->dirty = true;
}

bool engine_is_active(const struct engine *engine)
{
    return engine->run.state == RUN_STARTING || engine->run.state == RUN_RUNNING;
}

bool engine_is_halting(const struct engine *engine)
{
    return engine->run.halt_as != RUN_RUNNING;
}

struct best_result engine_best(const struct engine *engine)
{
    struct leaderboard *leaderboard = engine->batch.leaderboard;
    if (engine->rules.spec->objectives.len > 1) {
        if (leaderboard_count_front(leaderboard) == 0)
            return (struct best_result){ 0, NAN };
        struct front_member first = leaderboard_front_member(leaderboard, 0);
        return (struct best_result){ first.task, first.values[0] };
    }
    if (!engine->batch.trials)
        return (struct best_result){ engine->run.batch.best_task, engine->run.batch.best_value };
    const struct trial_totals *totals = trial_table_totals(engine->batch.trials);
    const struct repeated_trial *best = totals->best;
    int64_t task = !best ? 0 : best->is_complete ? best->repeats[0].task : best->first.task;
    return (struct best_result){ task, totals->best_value };
}

bool engine_reached_target(const struct engine *engine)
{
    if (engine->batch.trials)
        return trial_table_totals(engine->batch.trials)->has_reached_target;
    const struct spec_metric *metric = &engine->rules.spec->metric;
    return metric->has_target && engine->run.batch.best_task &&
           !value_is_better(metric->target, engine->run.batch.best_value, metric->maximize);
}

bool engine_needs_listing(const struct engine *engine)
{
    return spec_needs_listing(engine->rules.spec) && !engine->run.batch.listed;
}

bool engine_needs_prepare(const struct engine *engine)
{
    return (engine->rules.spec->has_prepare && !engine->run.batch.prepared) ||
           engine_needs_listing(engine);
}

bool engine_is_in_main_phase(const struct engine *engine)
{
    return !engine_needs_prepare(engine) && !engine_is_finishing(engine);
}

const struct spec_resources *engine_resources(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    return engine_is_finishing(engine) ? &spec->finish.resources : &spec->resources;
}

bool engine_is_eligible(const struct engine *engine, const struct task *task)
{
    return task->row.state == TASK_PENDING &&
           task_is_prepare(&task->row) == engine_needs_prepare(engine) &&
           task_is_finish(&task->row) == engine_is_finishing(engine);
}

const char *engine_exhausted_budget(const struct engine *engine)
{
    return sweep_controls_spent_budget(&engine->rules.spec->budget, search_budget_used(engine));
}

int64_t engine_tasks_per_gpu(const struct engine *engine)
{
    const struct spec_resources *resources = &engine->rules.spec->resources;
    return MAX(resources->gpu_auto ? engine->run.tasks_per_gpu : resources->tasks_per_gpu, 1);
}

int64_t engine_autoscaled_workers(const struct engine *engine)
{
    const struct spec_autoscale *autoscale = &engine->rules.spec->autoscale;
    return MIN(MAX(engine->run.autoscaled_workers, autoscale->min), autoscale->max);
}

int64_t engine_wanted_parallel(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    if (spec->chain)
        return 1;
    if (spec->autoscale.max)
        return engine_autoscaled_workers(engine) * engine_tasks_per_gpu(engine);
    int64_t asked = engine->run.scale ? engine->run.scale : spec->parallel;
    return asked ? asked : engine->rules.default_workers * engine_tasks_per_gpu(engine);
}

int64_t engine_parallel(const struct engine *engine)
{
    const struct spec *spec = engine->rules.spec;
    int64_t wanted = engine_wanted_parallel(engine);
    int64_t workers = engine->rules.max_workers;

    /* Until it is known how many share a GPU, it takes only those that it is sure to need. */
    if (spec->resources.gpu_auto && !engine->run.tasks_per_gpu &&
        (engine->run.scale || spec->parallel))
        workers = MIN(workers, (wanted + SPEC_MAX_TASKS_PER_GPU - 1) / SPEC_MAX_TASKS_PER_GPU);
    int64_t allowed = spec->max_parallel ? spec->max_parallel : SPEC_MAX_PARALLEL;
    return MIN(wanted, MIN(workers * engine_tasks_per_gpu(engine), allowed));
}

int64_t engine_count_uncreated(const struct engine *engine)
{
    return engine_workload(engine)->count_uncreated(engine);
}

bool engine_scores(const struct engine *engine, const struct task_record *task)
{
    return engine->rules.spec->metric.name && !task_is_auxiliary(task);
}
