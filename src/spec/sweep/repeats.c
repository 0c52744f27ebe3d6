#include "spec/sweep/repeats.h"

#include <inttypes.h>

#include "base/text.h"
#include "spec/sweep/sweep_controls.h"
#include "yaml/expect.h"

/* The first run selects the finalists, and a test needs two more. */
#define MIN_REPEATS_TO_CONFIRM 3

#define EXAMPLE "{seed: [0, 1, 2, 3, 4]}"

const struct value_type type_repeats = {
    "map of lists", MAP_SCHEMA("{\"type\": [\"array\", \"null\"], \"minItems\": 1}"), .read = NULL
};

static int64_t count_values(const struct parameter *parameter)
{
    return (int64_t)json_array_size(parameter->domain.values);
}

/* Returns -1 if the value is NULL or not listed. */
static int64_t find_value(const struct parameter *parameter, const json_t *value)
{
    for (int64_t i = 0; i < count_values(parameter); i++)
        if (json_equal(json_array_get(parameter->domain.values, (size_t)i), value))
            return i;
    return -1;
}

static int read_name(struct spec *spec, const struct node *node, struct error *err)
{
    if (node->kind != NODE_LIST || node->len == 0)
        return expected(err, node, "a list of the values to run with, such as [0, 1, 2]");
    if (space_find(&spec->space, node->key))
        return node_key_error(err, node, "is in `parameters` too; remove it from one of the two");
    if (space_add_list(&spec->space, node, &spec->arena, &spec->warnings, err) < 0)
        return -1;
    const struct parameter *parameter = spec->space.parameters[spec->space.len - 1];
    spec->repeats.count = MAX(spec->repeats.count, 1) * count_values(parameter);
    if (spec->repeats.count > REPEATS_MAX)
        return node_error(err, node, "makes over %d repeats of each trial; use fewer values",
                          REPEATS_MAX);
    for (int64_t i = 0; i < count_values(parameter); i++)
        if (find_value(parameter, json_array_get(parameter->domain.values, (size_t)i)) != i)
            return node_error(err, node, "has a value twice; give each repeat a value of its own");
    return 0;
}

int repeats_read(struct spec *spec, struct error *err)
{
    const struct node *map = node_find(spec->document, "repeats");
    size_t searched = spec->space.len;
    for (const struct node *node = map && map->kind == NODE_MAP ? map->first : NULL; node;
         node = node->next)
        if (node->kind != NODE_NULL && read_name(spec, node, err) < 0)
            return -1;
    if (map && !spec->repeats.count)
        return expected(err, map, "a map from what varies to its values, such as " EXAMPLE);
    spec->searched = (struct space){ .parameters = spec->space.parameters, .len = searched };
    return 0;
}

static int check_confirm(const struct spec *spec, const struct node *node, struct error *err)
{
    if (!spec->repeats.count)
        return node_key_error(err, node,
                              "does not know how to make a run differ from the first; add "
                              "repeats: " EXAMPLE ", with the name that your script uses");
    if (spec->searched.len == 0)
        return node_key_error(err, node,
                              "has no trials to choose from; add `parameters`, or remove it");
    if (!spec->metric.name)
        return node_key_error(err, node,
                              "needs a metric to find the best by; " SWEEP_CONTROLS_ADD_METRIC);
    if (spec->repeats.count < MIN_REPEATS_TO_CONFIRM)
        return node_key_error(err, node,
                              "needs %d repeats or more to tell a lead from noise, and there "
                              "%s %" PRId64 "; add values to `repeats`",
                              MIN_REPEATS_TO_CONFIRM, spec->repeats.count == 1 ? "is" : "are",
                              spec->repeats.count);
    return 0;
}

int repeats_resolve(struct spec *spec, struct error *err)
{
    const struct node *repeats = node_find(spec->document, "repeats");
    const struct node *confirm = node_find(spec->document, "confirm");
    if ((repeats || confirm) && (spec->kind == SPEC_QUEUE || spec->kind == SPEC_SERVICE))
        return node_key_error(
            err, repeats ? repeats : confirm, "works only in a sweep, and this run is a %s; %s",
            spec_kind_name(spec->kind),
            repeats && spec->kind == SPEC_QUEUE ? "list its values under `parameters`"
                                                : "remove it");
    if (repeats && spec->searched.len == 0 && spec->method != METHOD_GRID)
        return spec_refuse(spec, "method", err,
                           "has nothing to search, since only `repeats` vary; add `parameters`, "
                           "or remove it");
    return confirm ? check_confirm(spec, confirm, err) : 0;
}

int repeats_check_update(const struct spec *from, const struct spec *to, struct error *err)
{
    struct space before = repeats_space(from);
    struct space after = repeats_space(to);
    for (size_t i = 0; i < before.len; i++)
        if (!space_find(&after, before.parameters[i]->name))
            return spec_refuse(to, "repeats", err,
                               "%s cannot be taken out once there are tasks; leave it with one "
                               "value, or start a new run",
                               before.parameters[i]->name);
    return 0;
}

struct space repeats_space(const struct spec *spec)
{
    size_t len = spec->space.len - spec->searched.len;
    return (struct space){ .parameters = len ? spec->space.parameters + spec->searched.len : NULL,
                           .len = len };
}

bool repeats_allow_duplicates(const struct spec *spec)
{
    return spec->method == METHOD_RANDOM && !spec->repeats.count;
}

bool repeats_wait_for_first(const struct spec *spec)
{
    return spec->repeats.confirm || spec->stopping.kind != STOPPING_NONE;
}

int64_t repeats_count_initial(const struct spec *spec)
{
    return repeats_wait_for_first(spec) ? 1 : MAX(spec->repeats.count, 1);
}

int64_t repeats_count_tasks(const struct spec *spec, int64_t trials)
{
    const struct spec_repeats *repeats = &spec->repeats;
    int64_t repeated = repeats->confirm ? MIN(repeats->confirm, trials) : trials;
    int64_t tasks;
    bool overflows = __builtin_mul_overflow(repeated, MAX(repeats->count - 1, 0), &tasks) ||
                     __builtin_add_overflow(tasks, trials, &tasks);
    return overflows ? INT64_MAX : tasks;
}

void repeats_put(const struct spec *spec, int64_t index, json_t *params)
{
    struct space names = repeats_space(spec);
    int64_t stride = spec->repeats.count;
    for (size_t i = 0; i < names.len; i++) {
        const struct parameter *name = names.parameters[i];
        stride /= count_values(name);
        size_t position = (size_t)(index / stride % count_values(name));
        parameter_put(name, params, json_deep_copy(json_array_get(name->domain.values, position)));
    }
}

int64_t repeats_index(const struct spec *spec, const json_t *params)
{
    struct space names = repeats_space(spec);
    bool has_any = false;
    int64_t index = 0;
    for (size_t i = 0; i < names.len; i++) {
        const struct parameter *name = names.parameters[i];
        const json_t *value = parameter_get(name, params);
        int64_t position = find_value(name, value);
        has_any |= value != NULL;
        index = index < 0 || position < 0 ? REPEAT_DROPPED : index * count_values(name) + position;
    }
    return has_any ? index : REPEAT_NONE;
}

void repeats_remove(const struct spec *spec, json_t *params)
{
    struct space names = repeats_space(spec);
    for (size_t i = 0; i < names.len; i++)
        json_object_del(params, names.parameters[i]->name);
}
