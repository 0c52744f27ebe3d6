#include "cli/view/plan_printer.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/view/finish_text.h"
#include "cli/view/objectives_text.h"
#include "cli/view/plan_settings_text.h"
#include "cli/view/repeats_text.h"
#include "cli/view/task_text.h"
#include "spec/workload_traits.h"

#define MAX_BATCH_COLUMNS 200

static void add_kind(struct buf *out, const struct spec *spec, int64_t items, int64_t tasks)
{
    switch (spec->kind) {
    case SPEC_JOB:
        buf_adds(out, "A single job");
        break;
    case SPEC_SWEEP:
        buf_addf(out, "A %s sweep ", spec_method_name(spec->method));
        if (tasks > 0)
            buf_addf(out, "of %s%" PRId64 " task%s",
                     spec->repeats.count > 1 && spec->stopping.kind != STOPPING_NONE ? "up to "
                                                                                     : "",
                     tasks, text_plural(tasks));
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

static void add_parallelism(struct buf *out, const struct spec *spec, const json_t *plan)
{
    bool is_service = workload_of(spec->kind)->serves_traffic;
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

static void add_constraint(struct buf *out, const json_t *constraint)
{
    int64_t allowed = json_get_int(constraint, "allowed");
    int64_t combinations = json_get_int(constraint, "combinations");
    if (allowed > 0 && combinations > 0)
        buf_addf(out, "The constraint allows %" PRId64 " of the %" PRId64 " combination%s.\n",
                 allowed, combinations, text_plural(combinations));
    else if (allowed > 0)
        buf_addf(out, "The constraint allows %" PRId64 " combination%s.\n", allowed,
                 text_plural(allowed));
    else if (json_is_object(constraint))
        buf_adds(out, "It tries only values that the constraint allows.\n");
}

static void add_heading(struct buf *out, const struct spec *spec,
                        const struct item_count *item_count, const json_t *plan)
{
    add_kind(out, spec, item_count->count, json_get_int(plan, "total"));
    if (spec->kind != SPEC_JOB)
        add_parallelism(out, spec, plan);
    buf_adds(out, spec->metric.name ? ", to " : "");
    objectives_text_add_planned_goals(out, spec);
    buf_adds(out, spec->has_prepare ? ", after prepare.\n" : ".\n");
    if (json_get_text(plan, "run_from")) {
        terminal_add(out, STYLE_PLAIN, "It runs from %s.", json_get_text(plan, "run_from"));
        buf_addc(out, '\n');
    }
    plan_settings_text_add_platform(out, spec, plan);
    plan_settings_text_add(out, spec);
    repeats_text_add_plan(out, spec, json_get_int(json_object_get(plan, "repeats"), "trials"));
    add_constraint(out, json_object_get(plan, "constraint"));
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
    terminal_add_clipped(out, buf_str(&line), MAX_BATCH_COLUMNS);
    buf_adds(out, "  (");
    task_text_add_items(out, &inputs);
    buf_addc(out, ')');
}

static void add_footer(struct buf *out, const struct spec *spec, const json_t *plan)
{
    const json_t *foreseeable = json_object_get(plan, "foreseeable");
    int64_t shown = (int64_t)json_array_size(json_object_get(plan, "tasks"));
    int64_t listable = json_is_integer(foreseeable) ? json_integer_value(foreseeable)
                                                    : json_get_int(plan, "total");
    if (listable > shown)
        buf_addf(out, "  and %" PRId64 " more; --show N lists more of them\n", listable - shown);
    if (json_is_integer(foreseeable))
        buf_adds(out, "Later trials depend on the results, so they cannot be shown.\n");
    finish_text_add_plan(out, spec);
    const json_t *advice = json_object_get(plan, "advice");
    for (size_t i = 0; i < json_array_size(advice); i++) {
        terminal_add(out, STYLE_YELLOW, "%s", json_string_value(json_array_get(advice, i)));
        buf_addc(out, '\n');
    }
}

void plan_printer_print(const struct spec *spec, const struct plan *plan)
{
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(text_table_free) struct text_table table = { 0 };
    const json_t *tasks = json_object_get(plan->json, "tasks");
    add_heading(&text, spec, &plan->items, plan->json);
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        struct buf cell = { 0 };
        add_command(&cell, spec, json_array_get(tasks, i));
        text_table_start_row(&table);
        text_table_add(&table, STYLE_DIM, "%zu", i + 1);
        text_table_take(&table, &cell);
    }
    text_table_render(&table, 2, 0, &text);
    add_footer(&text, spec, plan->json);
    terminal_write(stdout, &text);
}
