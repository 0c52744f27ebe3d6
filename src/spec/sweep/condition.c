#include "spec/sweep/condition.h"

#include <assert.h>

#include "yaml/expect.h"

#define MAX_VALUES 1024

static int read_subject(const struct space *space, struct condition *condition, struct error *err)
{
    const struct node *node = condition->node;
    if (parameter_expect(space, node, node->key, &condition->parameter, err) < 0)
        return -1;
    if (condition->parameter->is_group)
        return node_key_error(err, node, "is a group; name one of its parameters, as in %s.NAME",
                              node->key);
    if (!domain_is_discrete(&condition->parameter->domain))
        return node_key_error(err, node,
                              "is continuous, so it never equals one value; give it `values`");
    return 0;
}

/* Returns the values that one member takes across a list of maps. */
static json_t *list_members(const json_t *values, const char *member)
{
    json_t *members = json_array();
    for (size_t i = 0; i < json_array_size(values); i++)
        json_array_append(members, (json_t *)params_lookup(json_array_get(values, i), member));
    return members;
}

static int add_value(struct condition *condition, const struct node *node, struct error *err)
{
    const struct parameter *subject = condition->parameter;
    const char *rest = text_after(condition->node->key, subject->name);
    struct domain domain = subject->domain;
    AUTO_JSON json_t *members = *rest ? list_members(domain.values, rest + 1) : NULL;
    if (members)
        domain.values = members;
    json_t *value = NULL;
    if (domain_expect_value(&domain, node, &value, err) < 0)
        return parameter_is_overridden(subject) && node->location.line > 0 ? 0 : -1;
    json_array_append_new(condition->values, value);
    return 0;
}

static int read_values(struct condition *condition, struct error *err)
{
    const struct node *node = condition->node;
    if (node->kind != NODE_LIST)
        return add_value(condition, node, err);
    if (node->len == 0 || node->len > MAX_VALUES)
        return node_error(err, node, "expected a value, or a list of 1 to %d", MAX_VALUES);
    for (const struct node *item = node->first; item; item = item->next)
        if (add_value(condition, item, err) < 0)
            return -1;
    return 0;
}

static int read_when(const struct space *space, struct parameter *parameter, struct arena *arena,
                     struct error *err)
{
    const struct node *when = node_find(parameter->node, "when");
    if (!when)
        return 0;
    if (when->kind != NODE_MAP || when->len == 0)
        return expected(err, when, "a map from a parameter to its value, such as {optimizer: sgd}");
    struct condition **end = &parameter->when;
    for (const struct node *node = when->first; node; node = node->next, end = &(*end)->next) {
        *end = arena_alloc(arena, sizeof(**end));
        **end = (struct condition){ .node = node, .values = json_array() };
        if (read_subject(space, *end, err) < 0 || read_values(*end, err) < 0)
            return -1;
    }
    return 0;
}

/* The first `sorted` parameters are in their final order. */
struct sorter {
    struct space *space;
    size_t sorted;
};

/* The chain of parameters that depend on the one being sorted, with the condition that links each
 * to the next. */
struct sort_path {
    const struct parameter *parameter;
    const struct condition *condition; /* NULL if the link is to its group */
    const struct sort_path *outer;
};

static int cycle_error(const struct sort_path *path, struct error *err)
{
    while (path && !path->condition)
        path = path->outer;
    assert(path); /* Groups alone make no cycle. */
    return node_key_error(err, path->condition->node,
                          "makes %s depend on itself; remove a `when` from the cycle",
                          path->parameter->name);
}

static int sort_parameter(struct sorter *sorter, const struct parameter *parameter,
                          const struct sort_path *outer, struct error *err)
{
    if (parameter->index < sorter->sorted)
        return 0;
    for (const struct sort_path *other = outer; other; other = other->outer)
        if (other->parameter == parameter)
            return cycle_error(outer, err);
    struct sort_path path = { parameter, NULL, outer };
    if (parameter->group && sort_parameter(sorter, parameter->group, &path, err) < 0)
        return -1;
    for (path.condition = parameter->when; path.condition; path.condition = path.condition->next)
        if (sort_parameter(sorter, path.condition->parameter, &path, err) < 0)
            return -1;

    struct parameter **all = sorter->space->parameters;
    for (size_t i = parameter->index; i > sorter->sorted; i--) {
        struct parameter *moved = all[i];
        all[i] = all[i - 1];
        all[i]->index = i;
        all[i - 1] = moved;
        moved->index = i - 1;
    }
    sorter->sorted++;
    return 0;
}

static bool contains(const json_t *values, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(values); i++)
        if (domain_values_equal(json_array_get(values, i), value))
            return true;
    return false;
}

static bool exclude_each_other(const struct condition *a, const struct condition *b)
{
    if (!text_equal(a->node->key, b->node->key) || json_array_size(a->values) == 0)
        return false;
    for (size_t i = 0; i < json_array_size(b->values); i++)
        if (contains(a->values, json_array_get(b->values, i)))
            return false;
    return json_array_size(b->values) > 0;
}

/* `needed` must be active for `parameter` to be, and so must its groups. */
static int check_compatible(const struct parameter *parameter, const struct parameter *needed,
                            struct error *err)
{
    for (; needed; needed = needed->group)
        for (const struct condition *theirs = needed->when; theirs; theirs = theirs->next)
            for (const struct condition *ours = parameter->when; ours; ours = ours->next)
                if (exclude_each_other(ours, theirs))
                    return node_error(err, ours->node,
                                      "never holds together with the `when` of %s, so %s would "
                                      "never be used; change one of them",
                                      needed->name, parameter->name);
    return 0;
}

static int check_all_compatible(const struct parameter *parameter, struct error *err)
{
    for (const struct condition *condition = parameter->when; condition;
         condition = condition->next)
        if (check_compatible(parameter, condition->parameter, err) < 0)
            return -1;
    return check_compatible(parameter, parameter->group, err);
}

int conditions_read(struct space *space, struct arena *arena, struct error *err)
{
    for (size_t i = 0; i < space->len; i++)
        if (read_when(space, space->parameters[i], arena, err) < 0)
            return -1;
    struct sorter sorter = { .space = space };
    while (sorter.sorted < space->len)
        if (sort_parameter(&sorter, space->parameters[sorter.sorted], NULL, err) < 0)
            return -1;
    for (size_t i = 0; i < space->len; i++)
        if (check_all_compatible(space->parameters[i], err) < 0)
            return -1;
    return 0;
}

bool condition_holds(const struct condition *condition, const json_t *params)
{
    const json_t *value = params_lookup(params, condition->node->key);
    return value && contains(condition->values, value);
}
