#include "spec/sweep/sweep_rules.h"

#include "metric/parse/reader.h"
#include "spec/launch/template.h"
#include "spec/sweep/objectives.h"
#include "spec/sweep/repeats.h"
#include "spec/sweep/sweep_controls.h"

static int check_metric(struct spec *spec, struct error *err)
{
    static const char *const need_name[] = { "metric.goal", "metric.target", "metric.summary" };
    const struct spec_metric *metric = &spec->metric;
    for (size_t i = 0; i < ARRAY_LEN(need_name); i++) {
        const struct node *node = node_find(spec->document, need_name[i]);
        if (node && !metric->name)
            return node_key_error(err, node,
                                  "there is no metric to apply it to; " SWEEP_CONTROLS_ADD_METRIC);
    }
    const struct node *pattern = node_find(spec->document, "metric.pattern");
    AUTO(metric_rules_free) struct metric_rules *rules = NULL;
    if (pattern && metric_rules_new(metric->name, metric->step, metric->pattern, &rules, err) < 0)
        return node_error(err, pattern, "%s", err->message);
    return 0;
}

/* W&B knows only `program` and a list as `command`, and has no placeholder for one parameter. */
static bool looks_like_wandb_file(const struct spec *spec)
{
    const struct node *command = node_find(spec->document, "command");
    unsigned uses = template_uses(spec->command) | template_uses(spec->env);
    return spec->program || (command && command->kind == NODE_LIST && !(uses & USE_SOME_PARAMS));
}

static int resolve_grid(struct spec *spec, struct error *err)
{
    for (size_t i = 0; i < spec->space.len; i++) {
        struct parameter *parameter = spec->space.parameters[i];
        if (!parameter->is_group && domain_grid_size(&parameter->domain) == 0)
            return node_error(
                err, parameter->node, "a grid cannot step through %s; list its `values`, %s",
                parameter->domain.distribution->name,
                spec->kind == SPEC_QUEUE ? "since `items` need a grid" : "or use method: random");
        if (domain_drop_repeats(&parameter->domain) > 0)
            node_warn(&spec->warnings, parameter->node,
                      "a grid runs a repeated value only once; for repeats, add `repeats` with a "
                      "seed");
    }
    if (space_grid_size(&spec->space) == INT64_MAX)
        return node_key_error(err, node_find(spec->document, "parameters"),
                              "the grid is over the limit of 2^63 points; use fewer values, or "
                              "method: random");
    return 0;
}

static void resolve_job(struct spec *spec)
{
    static const char *const sweep_keys[] = { "method", "run_cap" };
    spec->method = METHOD_GRID;
    for (size_t i = 0; i < ARRAY_LEN(sweep_keys); i++) {
        const struct node *node = node_find(spec->document, sweep_keys[i]);
        if (node)
            node_warn(&spec->warnings, node, "has no effect on a %s",
                      spec->kind == SPEC_SERVICE
                          ? "service; remove it"
                          : "single job; add `parameters` (--param) to make a sweep");
    }
}

static int resolve_queue(struct spec *spec, struct error *err)
{
    if (spec->method != METHOD_GRID && spec->space.len > 0)
        return node_error(
            err, node_find(spec->document, "method"),
            "every item runs at every point, so `items` need a grid; use method: grid");
    spec->method = METHOD_GRID;
    return resolve_grid(spec, err);
}

int sweep_rules_resolve(struct spec *spec, struct error *err)
{
    if (objectives_resolve(spec, err) < 0 || check_metric(spec, err) < 0 ||
        sweep_controls_resolve(spec, err) < 0 || repeats_resolve(spec, err) < 0)
        return -1;
    if (spec->kind == SPEC_JOB || spec->kind == SPEC_SERVICE) {
        resolve_job(spec);
        return 0;
    }
    if (!node_find(spec->document, "wandb"))
        spec->wandb = spec->kind == SPEC_SWEEP && looks_like_wandb_file(spec);
    if (spec->kind == SPEC_QUEUE)
        return resolve_queue(spec, err);
    if (!node_find(spec->document, "method"))
        spec->method = space_grid_size(&spec->space) > 0 ? METHOD_GRID : METHOD_RANDOM;
    if (spec->method == METHOD_GRID)
        return resolve_grid(spec, err);
    if (spec_method_learns(spec->method) && !spec->metric.name)
        return spec_refuse(spec, "method", err,
                           "needs a metric to learn from; " SWEEP_CONTROLS_ADD_METRIC
                           ", or use method: sobol");
    return 0;
}
