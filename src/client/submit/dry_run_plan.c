#include "client/submit/dry_run_plan.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "client/image_build/image_build.h"
#include "client/submit/auto_hint.h"
#include "client/submit/snapshot.h"
#include "coordinator/loaded_revision.h"
#include "platform/backend.h"
#include "search/constraint/check.h"
#include "search/task_source.h"
#include "spec/expr/expr.h"
#include "spec/launch/launch.h"
#include "spec/sweep/repeats.h"

/* Any seed gives a fair sample, and a fixed one keeps the plan steady between edits. */
#define SAMPLE_SEED 0

/* How many of an endless series of rungs are listed. */
#define RUNGS_SHOWN 6

struct rungs plan_rungs(const struct spec_stopping *stopping)
{
    struct rungs rungs = rungs_of(stopping);
    if (rungs_are_endless(stopping))
        rungs.len = MIN(rungs.len, RUNGS_SHOWN);
    return rungs;
}

static json_t *describe_stopping(const struct spec *spec)
{
    const struct spec_stopping *stopping = &spec->stopping;
    if (stopping->kind == STOPPING_NONE)
        return json_null();
    struct rungs rungs = plan_rungs(stopping);
    json_t *list = json_array();
    for (size_t i = 0; i < rungs.len; i++)
        json_array_append_new(list, json_integer(rungs.at[i]));
    return json_pack(
        "{ss so so sb}", "type", node_find(spec->document, "early_terminate.type")->text, "step",
        json_text(spec->metric.step), "rungs", list, "more_rungs", rungs_are_endless(stopping));
}

static void add_objectives(const struct spec *spec, json_t *plan)
{
    AUTO_JSON json_t *objectives = json_array();
    for (size_t i = 0; i < spec->objectives.len; i++) {
        const struct spec_objective *objective = &spec->objectives.items[i];
        json_array_append_new(objectives, json_pack("{ss ss}", "name", objective->name, "goal",
                                                    objective->maximize ? "maximize" : "minimize"));
    }
    json_object_update_new(plan, json_pack("{sO? sO? ss?}", "metric", json_array_get(objectives, 0),
                                           "metrics", spec->objectives.len > 1 ? objectives : NULL,
                                           "require", spec->require ? spec->require->text : NULL));
}

static json_t *describe_finish(const struct spec *spec)
{
    const struct spec_resources *resources = &spec->finish.resources;
    if (!spec->finish.command)
        return json_null();
    return json_pack("{sb so? so? so?}", "needs_winner", spec->finish.needs_winner, "gpus",
                     resources->gpus >= 0 ? json_integer(resources->gpus) : NULL, "cpu",
                     resources->millicpus ? json_real((double)resources->millicpus / 1000) : NULL,
                     "memory_bytes",
                     resources->memory_bytes ? json_integer(resources->memory_bytes) : NULL);
}

static void add_settings(const struct spec *spec, json_t *plan)
{
    const struct spec_autoscale *autoscale = &spec->autoscale;
    json_object_set_new(plan, "nodes", json_integer(MAX(spec->nodes, 1)));
    json_object_set_new(plan, "early_terminate", describe_stopping(spec));
    json_object_set_new(plan, "finish", describe_finish(spec));
    json_object_set_new(plan, "autoscale",
                        autoscale->max ? json_pack("{sI sI}", "min", (json_int_t)autoscale->min,
                                                   "max", (json_int_t)autoscale->max)
                                       : json_null());
}

/* A queue whose items are not known counts as one batch, with a dummy item. */
static int64_t count_tasks(const struct spec *spec, const struct item_count *item_count,
                           int64_t points)
{
    int64_t batches = (MAX(item_count->count, 1) + spec->items.batch - 1) / spec->items.batch;
    int64_t total;
    if (__builtin_mul_overflow(batches, points, &total))
        total = TASK_SOURCE_ENDLESS;
    return MIN(total, spec->run_cap ? spec->run_cap : TASK_SOURCE_ENDLESS);
}

static json_t *describe_planned(const struct spec *spec, json_t *params,
                                const struct strlist *items, const struct launch *launch)
{
    return json_pack("{sO so? so? so ss*}", "params", params, "item",
                     items->len == 1 ? json_text(items->items[0]) : NULL, "items",
                     items->len > 0 && spec->items.batch > 1 ? json_texts(items) : NULL, "argv",
                     json_texts(&launch->argv), "config", launch->config_text);
}

static json_t *describe_repeats(const struct spec *spec, int64_t trials)
{
    const struct spec_repeats *repeats = &spec->repeats;
    if (!repeats->count)
        return json_null();
    return json_pack("{sI so? so?}", "count", (json_int_t)repeats->count, "confirm",
                     repeats->confirm ? json_integer(repeats->confirm) : NULL, "trials",
                     trials != TASK_SOURCE_ENDLESS ? json_integer(trials) : NULL);
}

static int add_tasks(const struct run_request *run_request, const struct item_count *item_count,
                     struct launch_context context, int64_t shown, json_t *plan, struct error *err)
{
    const struct spec *spec = run_request->spec;
    AUTO(task_source_free)
    struct task_source *source = task_source_new(spec, spec->has_seed ? spec->seed : SAMPLE_SEED);
    int64_t earlier = revision_tell_warm_start(&run_request->submission, run_request->spec, source);
    int64_t points = task_source_remaining(source, 0);
    int64_t trials = count_tasks(spec, item_count, points);
    int64_t total = repeats_count_tasks(spec, trials);
    int64_t each = repeats_count_initial(spec);
    int64_t foreseeable = MIN(task_source_count_predictable(source), trials);
    foreseeable =
        foreseeable > TASK_SOURCE_ENDLESS / each ? TASK_SOURCE_ENDLESS : foreseeable * each;
    bool is_known =
        total != TASK_SOURCE_ENDLESS && (spec->kind != SPEC_QUEUE || item_count->count > 0);
    json_t *tasks = json_array();
    json_object_set_new(plan, "total", is_known ? json_integer(total) : json_null());
    json_object_set_new(plan, "foreseeable",
                        foreseeable < total ? json_integer(foreseeable) : json_null());
    json_object_set_new(plan, "warm_start_trials",
                        spec->warm_start ? json_integer(earlier) : json_null());
    json_object_set_new(plan, "constraint", constraint_describe(source));
    json_object_set_new(plan, "repeats", describe_repeats(spec, trials));
    json_object_set_new(plan, "tasks", tasks);
    shown = MIN(shown, MIN(total, foreseeable));
    AUTO_JSON json_t *configuration = NULL;
    for (int64_t index = 0, cursor = 0; index < shown; index++) {
        int64_t trial = index / each;
        if (index % each == 0) {
            cursor = trial % points == 0 ? 0 : cursor;
            if (task_source_remaining(source, cursor) == 0)
                break;
            json_decref(configuration);
            configuration = task_source_next(source, &cursor);
            if (task_source_needs_trials(source))
                task_source_tell(
                    source,
                    &(struct trial){ .id = index + 1, .params = configuration, .value = NAN });
        }
        AUTO_JSON json_t *params = json_copy(configuration);
        repeats_put(spec, index % each, params);
        struct strlist items = item_count_batch(item_count, spec, trial / points);
        struct launch_context own = context;
        own.task = index + 1;
        own.params = params;
        own.items = items.len > 0 ? &items : context.items;
        AUTO(launch_free) struct launch launch = { 0 };
        if (launch_build(spec, &own, &launch, err) < 0)
            return -1;
        json_array_append_new(tasks, describe_planned(spec, params, &items, &launch));
    }
    return 0;
}

/* Returns the run's folder, or NULL if it is simply the file's. */
static const char *find_other_folder(const struct run_request *run_request)
{
    const char *path = run_request->submission.path;
    bool is_other = run_request->spec->run_from ||
                    (*path && !text_equal(run_request_file_name(run_request), basename(path)));
    return is_other ? run_request->submission.folder : NULL;
}

/* How many tasks run at once to begin with; 0 if only measuring them can tell. */
static int64_t count_parallel(const struct spec *spec, const struct capacity *capacity)
{
    const struct spec_resources *resources = &spec->resources;
    if (resources->gpu_auto && !spec->parallel)
        return spec->max_parallel;
    int64_t tasks_per_gpu = resources->gpu_auto ? SPEC_MAX_TASKS_PER_GPU : resources->tasks_per_gpu;
    int64_t workers = spec->autoscale.max ? MAX(spec->autoscale.min, 1) : capacity->default_workers;
    int64_t parallel = spec->parallel ? spec->parallel : workers * tasks_per_gpu;
    parallel = MIN(parallel, MIN(capacity->max_workers, SPEC_MAX_PARALLEL) * tasks_per_gpu);
    return MIN(parallel, spec->max_parallel ? spec->max_parallel : SPEC_MAX_PARALLEL);
}

/* Makes each ${envvar:NAME} fill in as itself, so that the plan shows no value. */
static void hide_values(const struct strlist *names, struct strlist *environment)
{
    for (size_t i = 0; i < names->len; i++) {
        AUTO_FREE char *entry = xasprintf("%s=${envvar:%s}", names->items[i], names->items[i]);
        strlist_putenv(environment, entry);
    }
}

int plan_make(struct run_request *run_request, const char *title, int64_t shown, struct plan *plan,
              struct error *err)
{
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO_JSON json_t *build = NULL;
    strlist_add_environ(&environment);
    if (item_count_make(run_request, shown, &plan->items, err) < 0 ||
        image_build_plan(run_request, &build, err) < 0)
        return -1;
    struct spec *spec = run_request->spec;
    struct backend_config config = { .spec = spec,
                                     .folder = run_request->submission.folder,
                                     .environment = &environment };
    struct capacity capacity;
    if (backend_check(&config, &capacity, &spec->warnings, err) < 0)
        return -1;

    int64_t parallel = count_parallel(spec, &capacity);
    AUTO_JSON json_t *result = json_pack(
        "{ss so? so? so}", "kind", spec_kind_name(spec->kind), "workers_fit",
        capacity.fits_now < 0 ? NULL : json_integer(capacity.fits_now), "parallel",
        parallel ? json_integer(parallel) : NULL, "warnings", json_texts(&spec->warnings));
    json_object_set_new(
        result, "method",
        json_text(spec->kind == SPEC_SWEEP ? spec_method_name(spec->method) : NULL));
    json_object_set_new(result, "run_from", json_text(find_other_folder(run_request)));
    add_objectives(spec, result);
    add_settings(spec, result);
    int64_t sent_bytes = run_request->needs_snapshot ? snapshot_bytes(&run_request->snapshot) : 0;
    json_object_set_new(result, "sent_bytes",
                        spec->capabilities.remote_filesystem ? json_integer(sent_bytes)
                                                             : json_null());
    json_object_set(result, "build", build);
    json_object_set_new(result, "item_count",
                        plan->items.count ? json_integer(plan->items.count) : json_null());
    hide_values(&spec->variables, &environment);
    struct launch_context context = launch_preview(spec, title, 0, NULL, &environment);
    if (add_tasks(run_request, &plan->items, context, shown, result, err) < 0)
        return -1;
    const json_t *total = json_object_get(result, "total");
    AUTO_FREE char *hint = auto_hint_make(
        run_request, title, json_is_integer(total) ? json_integer_value(total) : INT64_MAX);
    json_object_set_new(result, "advice", hint ? json_pack("[o]", json_text(hint)) : json_array());
    plan->json = STEAL(result);
    return 0;
}

void plan_free(struct plan *plan)
{
    item_count_free(&plan->items);
    json_decref(plan->json);
}
