#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/option_groups.h"
#include "cli/view/plan_facts.h"
#include "cli/view/task_text.h"
#include "client/image_build/image_build.h"
#include "client/submit/item_count.h"
#include "client/submit/snapshot.h"
#include "coordinator/revision.h"
#include "platform/backend.h"
#include "search/task_source.h"
#include "spec/keys.h"
#include "spec/launch/launch.h"

#define USUALLY_SHOWN 10
#define MOST_SHOWN 100000
#define WIDEST_BATCH 200

/* Any seed gives a fair sample, and a fixed one keeps the plan steady between edits. */
#define SAMPLE_SEED 0

struct plan_options {
    int64_t show;
    struct run_request_options request;
    bool json;
};

static const struct option option_table[] = {
    CLI_NUMBER("show", 0, MOST_SHOWN, USUALLY_SHOWN, plan_options, show,
               "show this many tasks; 10 unless given"),
    CLI_NEW_RUN(plan_options),
    CLI_JSON(plan_options),
    CLI_END,
};

/* A queue whose items are not known shows one batch, with a stand-in. */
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

static int add_tasks(const struct run_request *run_request, const struct item_count *item_count,
                     struct launch_context context, int64_t shown, json_t *plan, struct error *err)
{
    const struct spec *spec = run_request->spec;
    AUTO(task_source_free)
    struct task_source *source = task_source_new(spec, spec->has_seed ? spec->seed : SAMPLE_SEED);
    int64_t earlier = revision_tell_warm_start(&run_request->submission, source);
    int64_t foreseeable = task_source_count_predictable(source);
    int64_t points = task_source_remaining(source, 0);
    int64_t total = count_tasks(spec, item_count, points);
    bool is_known =
        total != TASK_SOURCE_ENDLESS && (spec->kind != SPEC_QUEUE || item_count->count > 0);
    json_t *tasks = json_array();
    json_object_set_new(plan, "total", is_known ? json_integer(total) : json_null());
    json_object_set_new(plan, "foreseeable",
                        foreseeable < total ? json_integer(foreseeable) : json_null());
    json_object_set_new(plan, "warm_start_trials",
                        spec->warm_start ? json_integer(earlier) : json_null());
    json_object_set_new(plan, "tasks", tasks);
    shown = MIN(shown, MIN(total, foreseeable));
    for (int64_t index = 0, cursor = 0; index < shown; index++) {
        cursor = index % points == 0 ? 0 : cursor;
        if (task_source_remaining(source, cursor) == 0)
            break;
        AUTO_JSON json_t *params = task_source_next(source, &cursor);
        if (task_source_needs_trials(source))
            task_source_tell(source,
                             &(struct trial){ .id = index + 1, .params = params, .value = NAN });
        struct strlist items = item_count_batch(item_count, spec, index / points);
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

static const char *method_name(const struct spec *spec)
{
    return keys_find("method")->choices[spec->method].word;
}

static const char *goal_name(const struct spec *spec)
{
    return keys_find("metric.goal")->choices[spec->metric.maximize].word;
}

/* The run's folder; NULL if it is simply the file's. */
static const char *find_other_folder(const struct run_request *run_request)
{
    const char *path = run_request->submission.path;
    bool is_other = run_request->spec->run_from ||
                    (*path && !text_equal(run_request_file_name(run_request), basename(path)));
    return is_other ? run_request->submission.folder : NULL;
}

static void add_kind(struct buf *out, const struct spec *spec, int64_t items, int64_t tasks)
{
    switch (spec->kind) {
    case SPEC_JOB:
        buf_adds(out, "A single job");
        break;
    case SPEC_SWEEP:
        buf_addf(out, "A %s sweep ", method_name(spec));
        if (tasks > 0)
            buf_addf(out, "of %" PRId64 " task%s", tasks, text_plural(tasks));
        else
            buf_adds(out, "with no set end");
        break;
    case SPEC_SERVICE:
        buf_adds(out, "A service");
        break;
    case SPEC_QUEUE:
        buf_adds(out, spec->chain ? "A chain" : "A queue");
        if (items > 0)
            buf_addf(out, " of %" PRId64 " item%s", items, text_plural(items));
        if (tasks > 0 && (tasks != items || spec->items.batch > 1))
            buf_addf(out, " in %" PRId64 " task%s", tasks, text_plural(tasks));
        break;
    }
}

static void add_pace(struct buf *out, const struct spec *spec, const json_t *plan)
{
    bool is_service = spec->kind == SPEC_SERVICE;
    int64_t parallel = json_get_int(plan, "parallel");
    if (spec->autoscale.max)
        buf_addf(out, "%s %" PRId64 " to %" PRId64 " %s", is_service ? " of" : ", on",
                 spec->autoscale.min, spec->autoscale.max, is_service ? "replicas" : "workers");
    else if (is_service)
        buf_addf(out, " of %" PRId64 " replica%s", parallel, text_plural(parallel));
    else if (parallel == 0)
        buf_adds(out, ", as many at a time as fit");
    else
        buf_addf(out, ", %s%" PRId64 " at a time", spec->resources.gpu_auto ? "at most " : "",
                 parallel);
}

static void add_search_facts(struct buf *out, const struct spec *spec, const json_t *plan)
{
    int64_t given = (int64_t)json_array_size(spec->try_first);
    int64_t earlier = json_get_int(plan, "warm_start_trials");
    if (spec->warm_start) {
        terminal_add(out, STYLE_PLAIN,
                     "It learns from those of the %" PRId64
                     " trial%s of %s that lie near its ranges.",
                     earlier, text_plural(earlier), spec->warm_start);
        buf_addc(out, '\n');
    }
    if (given > 0)
        buf_addf(out, "It begins with the %" PRId64 " configuration%s in try_first.\n", given,
                 text_plural(given));
    if (spec->method != METHOD_GRID && !spec->has_seed)
        buf_adds(out, "It has no seed, so a run draws other values than these.\n");
}

static void add_heading(struct buf *out, const struct spec *spec,
                        const struct item_count *item_count, const json_t *plan)
{
    add_kind(out, spec, item_count->count, json_get_int(plan, "total"));
    if (spec->kind != SPEC_JOB)
        add_pace(out, spec, plan);
    if (spec->metric.name)
        terminal_add(out, STYLE_PLAIN, ", to %s %s", goal_name(spec), spec->metric.name);
    buf_adds(out, spec->has_prepare ? ", after prepare.\n" : ".\n");
    if (json_get_text(plan, "run_from")) {
        terminal_add(out, STYLE_PLAIN, "It runs from %s.", json_get_text(plan, "run_from"));
        buf_addc(out, '\n');
    }
    plan_facts_add_platform(out, spec, plan);
    plan_facts_add(out, spec);
    if (spec->kind == SPEC_SWEEP)
        add_search_facts(out, spec, plan);
    if (item_count->note)
        buf_addf(out, "%s\n", item_count->note);
}

static void add_command(struct buf *out, const struct spec *spec, const json_t *task)
{
    /* A planned task has the members of a task row that describe its inputs. */
    struct task_inputs inputs = task_row_decode(task).inputs;
    if (spec->script) {
        buf_adds(out, "the script  ");
        task_text_add_inputs(out, &inputs);
        return;
    }
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(buf_free) struct buf line = { 0 };
    json_get_texts(task, "argv", &argv);
    for (size_t word = 0; word < argv.len; word++) {
        buf_adds(&line, word ? " " : "");
        text_add_shell_word(&line, argv.items[word]);
    }
    if (json_array_size(inputs.items) == 0) {
        buf_adds(out, buf_str(&line));
        if (spec->config.path && spec->space.len > 0) {
            buf_adds(out, "  (");
            task_text_add_inputs(out, &inputs);
            buf_addc(out, ')');
        }
        return;
    }
    terminal_add_clipped(out, buf_str(&line), WIDEST_BATCH);
    buf_adds(out, "  (");
    task_text_add_items(out, &inputs);
    buf_addc(out, ')');
}

static void add_rest(struct buf *out, const json_t *plan)
{
    const json_t *foreseeable = json_object_get(plan, "foreseeable");
    int64_t shown = (int64_t)json_array_size(json_object_get(plan, "tasks"));
    int64_t listable = json_is_integer(foreseeable) ? json_integer_value(foreseeable)
                                                    : json_get_int(plan, "total");
    if (listable > shown)
        buf_addf(out, "  and %" PRId64 " more; --show N lists more of them\n", listable - shown);
    if (json_is_integer(foreseeable))
        buf_adds(out, "Later trials depend on the results, so they cannot be shown.\n");
}

static void print_plan(const struct spec *spec, const struct item_count *item_count,
                       const json_t *plan)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(text_table_free) struct text_table table = { 0 };
    const json_t *tasks = json_object_get(plan, "tasks");
    add_heading(&text, spec, item_count, plan);
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        struct buf cell = { 0 };
        add_command(&cell, spec, json_array_get(tasks, i));
        text_table_start_row(&table);
        text_table_add(&table, STYLE_DIM, "%zu", i + 1);
        text_table_take(&table, &cell);
    }
    text_table_render(&table, 2, 0, &text);
    add_rest(&text, plan);
    terminal_write(stdout, &text);
}

/* How many tasks run at once to begin with; 0 if only measuring them can tell. */
static int64_t count_parallel(const struct spec *spec, const struct capacity *capacity)
{
    const struct spec_resources *resources = &spec->resources;
    if (resources->gpu_auto && !spec->parallel)
        return spec->max_parallel;
    int64_t tasks_per_gpu = resources->gpu_auto ? SPEC_MAX_TASKS_PER_GPU : resources->tasks_per_gpu;
    int64_t workers = spec->kind == SPEC_SERVICE ? 1 : capacity->default_workers;
    if (spec->autoscale.max)
        workers = spec->autoscale.min;
    int64_t parallel = spec->parallel ? spec->parallel : workers * tasks_per_gpu;
    parallel = MIN(parallel, MIN(capacity->max_workers, SPEC_MAX_PARALLEL) * tasks_per_gpu);
    return MIN(parallel, spec->max_parallel ? spec->max_parallel : SPEC_MAX_PARALLEL);
}

static void show_by_name(const struct strlist *names, struct strlist *environment)
{
    for (size_t i = 0; i < names->len; i++) {
        AUTO_FREE char *entry = xasprintf("%s=${envvar:%s}", names->items[i], names->items[i]);
        strlist_putenv(environment, entry);
    }
}

static int plan(const struct command_line *line, struct error *err)
{
    struct plan_options *options = line->options;
    options->request.file = command_line_arg(line, 0);
    options->request.command = &line->user_command;
    AUTO(run_request_free) struct run_request run_request = { 0 };
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO(item_count_free) struct item_count item_count = { 0 };
    strlist_add_environ(&environment);
    int64_t shown = options->show;
    AUTO_JSON json_t *build = NULL;
    if (run_request_read(&options->request, &run_request, err) < 0 ||
        item_count_take(&run_request, shown, &item_count, err) < 0 ||
        image_build_plan(&run_request, &build, err) < 0)
        return -1;
    struct spec *spec = run_request.spec;
    struct backend_config config = { .spec = spec,
                                     .folder = run_request.submission.folder,
                                     .environment = &environment };
    struct capacity capacity;
    if (backend_check(&config, &capacity, &spec->warnings, err) < 0)
        return -1;

    int64_t parallel = count_parallel(spec, &capacity);
    AUTO_JSON json_t *result = json_pack(
        "{ss so? so? so}", "kind", spec_kind_name(spec->kind), "workers_fit",
        capacity.fits_now < 0 ? NULL : json_integer(capacity.fits_now), "parallel",
        parallel ? json_integer(parallel) : NULL, "warnings", json_texts(&spec->warnings));
    json_object_set_new(result, "method",
                        json_text(spec->kind == SPEC_SWEEP ? method_name(spec) : NULL));
    json_object_set_new(result, "run_from", json_text(find_other_folder(&run_request)));
    json_object_set_new(
        result, "metric",
        spec->metric.name ? json_pack("{ss ss}", "name", spec->metric.name, "goal", goal_name(spec))
                          : json_null());
    plan_facts_put(spec, result);
    int64_t sent_bytes = run_request.needs_snapshot ? snapshot_bytes(&run_request.snapshot) : 0;
    json_object_set_new(result, "sent_bytes",
                        spec->capabilities.remote_filesystem ? json_integer(sent_bytes)
                                                             : json_null());
    json_object_set(result, "build", build);
    json_object_set_new(result, "item_count",
                        item_count.count ? json_integer(item_count.count) : json_null());
    show_by_name(&spec->variables, &environment);
    struct launch_context context = launch_preview(
        spec, run_request_title(&options->request, &run_request), 0, NULL, &environment);
    if (add_tasks(&run_request, &item_count, context, shown, result, err) < 0)
        return -1;
    if (options->json) {
        terminal_print_json(result);
        return 0;
    }
    terminal_warn_all(&spec->warnings);
    print_plan(spec, &item_count, result);
    return 0;
}

const struct command plan_command = {
    .name = "plan",
    .args = "FILE",
    .min_args = 1,
    .max_args = 1,
    .takes_command = true,
    .summary = "check a file and show its first tasks",
    .details = "Checks all that `run` would check, and shows the first tasks. It starts nothing.\n"
               "On a cluster that includes a dry run of its pods, and how many workers fit.\n"
               "The folders that each attempt gets are shown by their variables' names.\n"
               "A queue's items are listed if this machine can read them.\n",
    .options = option_table,
    .options_size = sizeof(struct plan_options),
    .run = plan,
};
