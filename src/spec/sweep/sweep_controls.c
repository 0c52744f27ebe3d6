#include "spec/sweep/sweep_controls.h"

#include <string.h>

#include "spec/document_layers.h"
#include "spec/sweep/condition.h"
#include "yaml/document.h"
#include "yaml/expect.h"

/* One entry of `try_first`, being read. */
struct entry {
    const struct space *space;
    json_t *params;
    const struct parameter *excluded; /* one whose value --set has ruled out, or NULL */
};

static int read_members(struct entry *entry, const struct node *map, const char *prefix,
                        struct error *err);

static int read_member(struct entry *entry, const struct node *node, const char *name,
                       struct error *err)
{
    const struct parameter *parameter;
    if (parameter_expect(entry->space, node, name, &parameter, err) < 0)
        return -1;
    if (!text_equal(parameter->name, name))
        return node_key_error(err, node, "is a part of %s; give one of its values whole",
                              parameter->name);
    if (parameter->is_group) {
        AUTO_FREE char *prefix = xasprintf("%s.", name);
        return read_members(entry, node, prefix, err);
    }
    json_t *value = NULL;
    if (domain_expect_value(&parameter->domain, node, &value, err) < 0) {
        entry->excluded = parameter;
        return parameter_is_overridden(parameter) && node->location.line > 0 ? 0 : -1;
    }
    parameter_put(parameter, entry->params, value);
    return 0;
}

static int read_members(struct entry *entry, const struct node *map, const char *prefix,
                        struct error *err)
{
    if (map->kind != NODE_MAP || map->len == 0)
        return expected(err, map, "a map from parameters to values, such as {lr: 0.01}");
    for (const struct node *member = map->first; member; member = member->next) {
        AUTO_FREE char *name = xasprintf("%s%s", prefix, member->key);
        if (read_member(entry, member, name, err) < 0)
            return -1;
    }
    return 0;
}

static int check_conditions(const struct entry *entry, const struct node *node, struct error *err)
{
    for (size_t i = 0; i < entry->space->len; i++) {
        const struct parameter *parameter = entry->space->parameters[i];
        if (!parameter_get(parameter, entry->params))
            continue;
        for (const struct condition *when = parameter->when; when; when = when->next)
            if (!condition_holds(when, entry->params))
                return node_error(err, node,
                                  "gives %s, whose `when` does not hold here; give %s a value that "
                                  "it names, or remove %s",
                                  parameter->name, when->node->key, parameter->name);
    }
    return 0;
}

static int read_entry(struct spec *spec, const struct node *node, struct error *err)
{
    AUTO_JSON json_t *params = json_object();
    struct entry entry = { .space = &spec->searched, .params = params };
    if (read_members(&entry, node, "", err) < 0)
        return -1;
    if (entry.excluded) {
        node_warn(&spec->warnings, node, "is skipped, since --set rules out its %s",
                  entry.excluded->name);
        return 0;
    }
    if (check_conditions(&entry, node, err) < 0)
        return -1;
    json_array_append(spec->try_first, params);
    return 0;
}

static int read_try_first(const struct value_input *input, struct error *err)
{
    const struct node *list = input->node;
    if (list->kind != NODE_LIST)
        return expected(err, list, "a list of settings, such as [{lr: 0.01}]");
    if (list->len > DOCUMENT_MAX_KEYS)
        return node_error(err, list, "over the limit of %d items; remove some", DOCUMENT_MAX_KEYS);
    input->spec->try_first = json_array();
    for (const struct node *item = list->first; item; item = item->next)
        if (read_entry(input->spec, item, err) < 0)
            return -1;
    return 0;
}

const struct value_type type_try_first = {
    "list of maps", "{\"type\": [\"array\", \"null\"], \"items\": {\"type\": \"object\"}}",
    .in_second_pass = true, .read = read_try_first
};

static bool holds_numbers(const struct parameter *parameter, const char *name)
{
    const json_t *values = parameter->domain.values;
    const char *member = text_after(name + strlen(parameter->name), ".");
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (!json_is_number(member ? params_lookup(value, member) : value))
            return false;
    }
    return !parameter->is_group;
}

static int read_max_iter(const struct value_input *input, struct error *err)
{
    struct spec *spec = input->spec;
    const struct node *node = input->node;
    const char *inner = node->kind == NODE_TEXT ? text_after(node->text, "${") : NULL;
    if (!inner)
        return type_int.read(input, err);
    size_t len = strcspn(inner, "}");
    if (!text_equal(inner + len, "}"))
        return expected(err, node, "a whole number, or one parameter such as ${epochs}");
    if (spec->stopping.kind != STOPPING_AUTO)
        return node_error(err, node, "can be a parameter only with `type: auto`; give a number");
    const char *name = arena_strndup(&spec->arena, inner, len);
    const struct parameter *parameter;
    if (parameter_expect(&spec->space, node, name, &parameter, err) < 0)
        return -1;
    if (!holds_numbers(parameter, name))
        return node_error(
            err, node, "%s is not always a number; name the parameter that holds a trial's length",
            name);
    spec->stopping.max_iter_parameter = name;
    return 0;
}

const struct value_type type_max_iter = {
    "whole number",
    "{\"type\": [\"integer\", \"string\", \"null\"], \"pattern\": \"^[$][{].+[}]$\"}",
    .in_second_pass = true, .read = read_max_iter
};

static void warn_if_given(struct spec *spec, const char *key, const char *reason)
{
    const struct node *node = node_find(node_find(spec->document, "early_terminate"), key);
    if (node)
        node_warn(&spec->warnings, node, "has no effect %s; remove it", reason);
}

/* Where a file gives both ways of placing the rungs, W&B goes by max_iter. */
static int resolve_hyperband(struct spec *spec, const struct node *section, struct error *err)
{
    struct spec_stopping *stopping = &spec->stopping;
    warn_if_given(spec, "min_trials", "on hyperband");
    if (stopping->max_iter && stopping->brackets) {
        warn_if_given(spec, "min_iter", "beside max_iter and s, which place the rungs");
        stopping->min_iter = 0;
        return (double)stopping->max_iter >= stopping->eta
                   ? 0
                   : node_error(err, node_find(section, "max_iter"),
                                "is below eta, which leaves no rung; raise it, or use min_iter");
    }
    if (!stopping->min_iter)
        return node_key_error(err, section,
                              "hyperband needs to know when to judge; add min_iter, or both "
                              "max_iter and s");
    warn_if_given(spec, "max_iter", "without s, and never ends a trial");
    warn_if_given(spec, "s", "without max_iter");
    stopping->max_iter = stopping->brackets = 0;
    return 0;
}

static int resolve_stopping(struct spec *spec, const struct node *section, struct error *err)
{
    static const char *const hyperband_keys[] = { "max_iter", "s", "eta", "strict" };
    static const char *const fixed_rule_keys[] = { "s", "eta", "strict", "min_trials" };
    switch (spec->stopping.kind) {
    case STOPPING_NONE:
        return node_key_error(err, section, "has no type; add type: auto, hyperband or median");
    case STOPPING_HYPERBAND:
        return resolve_hyperband(spec, section, err);
    case STOPPING_AUTO:
        for (size_t i = 0; i < ARRAY_LEN(fixed_rule_keys); i++)
            warn_if_given(spec, fixed_rule_keys[i], "on auto");
        return 0;
    case STOPPING_MEDIAN:
        break;
    }
    for (size_t i = 0; i < ARRAY_LEN(hyperband_keys); i++)
        warn_if_given(spec, hyperband_keys[i], "on median");
    spec->stopping.max_iter = spec->stopping.brackets = 0;
    return 0;
}

static int resolve_budget(struct spec *spec, struct error *err)
{
    const struct node *budget = node_find(spec->document, "budget");
    const struct node *gpu_hours = node_find(budget, "gpu_hours");
    if (budget && spec->kind != SPEC_SWEEP) {
        spec->budget = (struct spec_budget){ 0 };
        return document_layers_is_from_profile(spec, budget)
                   ? 0
                   : node_key_error(err, budget,
                                    "only a sweep has one; remove it, and bound each task with "
                                    "`timeout`");
    }
    if (!gpu_hours || spec->resources.gpus > 0)
        return 0;
    spec->budget.gpu_hours = 0;
    return document_layers_is_from_profile(spec, gpu_hours)
               ? 0
               : node_key_error(err, gpu_hours,
                                "no GPU is asked for; set resources.gpu, or use budget.time");
}

static int check_needs(const struct spec *spec, const char *key, const char *use, struct error *err)
{
    const struct node *node = node_find(spec->document, key);
    if (node && spec->kind != SPEC_SWEEP)
        return node_key_error(err, node, "works only in a sweep, and this run is a %s; remove it",
                              spec_kind_name(spec->kind));
    if (node && use && !spec->metric.name)
        return node_key_error(err, node, "needs a metric to %s; " SWEEP_CONTROLS_ADD_METRIC, use);
    return 0;
}

int sweep_controls_resolve(struct spec *spec, struct error *err)
{
    if (check_needs(spec, "try_first", NULL, err) < 0 ||
        check_needs(spec, "warm_start", "learn from", err) < 0 ||
        check_needs(spec, "early_terminate", "judge trials by", err) < 0 ||
        resolve_budget(spec, err) < 0)
        return -1;
    const struct node *stopping = node_find(spec->document, "early_terminate");
    return stopping ? resolve_stopping(spec, stopping, err) : 0;
}

const char *sweep_controls_spent_budget(const struct spec_budget *budget, struct spec_budget used)
{
    if (budget->time_ms && used.time_ms >= budget->time_ms)
        return "time";
    if (budget->gpu_hours > 0 && used.gpu_hours >= budget->gpu_hours)
        return "gpu_hours";
    return budget->failures && used.failures >= budget->failures ? "failures" : NULL;
}
