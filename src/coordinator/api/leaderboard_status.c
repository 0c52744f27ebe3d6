#include "coordinator/api/leaderboard_status.h"

#include <math.h>

#include "coordinator/api/shared_reply_fields.h"
#include "coordinator/api/trial_rows.h"
#include "engine/batch/leaderboard.h"
#include "engine/batch/trials.h"
#include "engine/metrics/measures.h"
#include "spec/expr/expr.h"
#include "spec/sweep/standing.h"

#define MAX_LISTED_MEMBERS 12

/* With `repeats` it describes the task's whole trial. */
static int describe_task(const struct loaded_run *run, int64_t id, struct field_storage *memory,
                         struct measured_task *out, struct error *err)
{
    const struct trial_table *trials = run->engine.batch.trials;
    const struct repeated_trial *trial = trials ? trial_table_find(trials, id) : NULL;
    AUTO(task_record_free) struct task_record task = { 0 };
    if (store_get(run->store, QUERY_TASK, id, &task, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    *out = (struct measured_task){
        .present = true,
        .task = id,
        .measures = api_records_parse_json(memory, trial && trial->measures ? trial->measures
                                                                            : task.measures),
        .inputs = api_records_first_item(memory, &task),
    };
    if (trial && trial->is_complete)
        out->tasks =
            field_storage_keep(memory, trial_rows_list_tasks(run->engine.rules.spec, trial));
    out->inputs.params = trial ? trial->configuration : api_records_parse_json(memory, task.params);
    return 0;
}

static void describe_objectives(const struct engine *engine, struct run_status *status)
{
    const struct spec_objectives *objectives = &engine->rules.spec->objectives;
    LIST_RESERVE(&status->memory, status->metrics, objectives->len);
    status->metrics.len = objectives->len;
    status->metrics.items[0] = status->metric;
    for (size_t i = 1; i < objectives->len; i++) {
        struct metric_status *metric = &status->metrics.items[i];
        *metric = (struct metric_status){
            .present = true,
            .name = objectives->items[i].name,
            .goal = objectives->items[i].maximize ? "maximize" : "minimize",
            .step = status->metric.step,
        };
        json_t *source = field_storage_keep(&status->memory, measures_describe_source(engine, i));
        json_fields_decode(&metric_source_fields, source, NULL, &metric->source);
    }
}

static int describe_front(const struct loaded_run *run, struct run_status *status,
                          struct error *err)
{
    struct leaderboard *leaderboard = run->engine.batch.leaderboard;
    struct front_status *front = &status->front;
    size_t size = leaderboard_count_front(leaderboard);
    size_t listed = MIN(size, MAX_LISTED_MEMBERS);
    *front = (struct front_status){ .present = true, .size = (int64_t)size };
    LIST_RESERVE(&status->memory, front->tasks, listed);
    for (size_t i = 0; i < listed; i++) {
        size_t index = i == 0 ? 0 : i * (size - 1) / (listed - 1);
        struct measured_task *member = &front->tasks.items[front->tasks.len];
        if (describe_task(run, leaderboard_front_member(leaderboard, index).task, &status->memory,
                          member, err) < 0)
            return -1;
        front->tasks.len += member->present;
    }
    return 0;
}

static int describe_require(const struct loaded_run *run, struct run_status *status,
                            struct error *err)
{
    struct misses misses = leaderboard_count_misses(run->engine.batch.leaderboard);
    status->require = (struct require_status){ .present = true,
                                               .condition = run->engine.rules.spec->require->text,
                                               .missed = misses.count };
    if (status->best.present || !misses.nearest)
        return 0;
    return describe_task(run, misses.nearest, &status->memory, &status->require.nearest, err);
}

int leaderboard_status_describe(const struct loaded_run *run, struct run_status *status,
                                struct error *err)
{
    const struct spec *spec = run->engine.rules.spec;
    struct measured_task best = { 0 };
    if (!run->engine.batch.leaderboard)
        return 0;
    if ((status->best.present &&
         describe_task(run, status->best.task, &status->memory, &best, err) < 0) ||
        (spec->require && describe_require(run, status, err) < 0))
        return -1;
    status->best.measures = best.measures;
    if (spec->objectives.len < 2)
        return 0;
    describe_objectives(&run->engine, status);
    return describe_front(run, status, err);
}

/* After an update, a trial may have tasks that are none of its repeats. */
static bool is_on_front(const struct engine *engine, const struct repeated_trial *trial,
                        int64_t task)
{
    bool counts = !trial;
    for (int64_t i = 0; !counts && i < engine->rules.spec->repeats.count; i++)
        counts = trial->repeats[i].task == task;
    return counts &&
           leaderboard_is_on_front(engine->batch.leaderboard, trial ? trial->number : task);
}

void leaderboard_status_mark_row(const struct engine *engine, json_t *measures,
                                 struct field_storage *memory, struct task_row *row)
{
    const struct spec *spec = engine->rules.spec;
    if (!engine->batch.leaderboard)
        return;
    const struct trial_table *trials = engine->batch.trials;
    const struct repeated_trial *trial = trials ? trial_table_find(trials, row->task) : NULL;
    row->measures = measures ? measures : field_storage_keep(memory, json_object());
    if (spec->objectives.len > 1)
        row->on_front = is_on_front(engine, trial, row->task) ? OPTIONAL_TRUE : OPTIONAL_FALSE;
    if (!spec->require || isnan(row->value))
        return;
    const json_t *judged =
        trial && trial->measures ? api_records_parse_json(memory, trial->measures) : measures;
    if (!task_state_has_ended(row->state) &&
        standing_of(spec, judged).requirement == REQUIREMENT_UNKNOWN)
        return;
    AUTO_FREE char *miss = standing_explain_miss(spec, judged);
    row->excluded = miss ? field_storage_text(memory, miss) : row->excluded;
}
