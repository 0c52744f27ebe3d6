#include "spec/sweep/space.h"

#include <ctype.h>
#include <string.h>

#include "spec/sweep/condition.h"
#include "spec/sweep/constraint.h"
#include "yaml/expect.h"

struct builder {
    struct space *space;
    struct arena *arena;
    struct strlist *warnings;
};

static int read_group(const struct builder *builder, const struct parameter *group,
                      const struct node *node, struct error *err);

static int name_parameter(const struct builder *builder, struct parameter *parameter,
                          struct error *err)
{
    const struct node *node = parameter->node;
    AUTO(buf_free) struct buf name = { 0 };
    if (parameter->group)
        buf_addf(&name, "%s.", parameter->group->name);
    buf_adds(&name, node->key);
    if (!*node->key || !parameter_name_is_valid(buf_str(&name)))
        return node_key_error(err, node,
                              "not a parameter's name; use 1 to %d characters, with no space, =, $ "
                              "or brace",
                              SPACE_MAX_NAME);
    parameter->name = arena_strdup(builder->arena, buf_str(&name));

    AUTO(buf_free) struct buf variable = { 0 };
    buf_adds(&variable, SPACE_VARIABLE_PREFIX "_");
    parameter_add_variable_part(&variable, parameter->name);
    parameter->variable = arena_strdup(builder->arena, buf_str(&variable));

    for (size_t i = 0; i < builder->space->len; i++) {
        const struct parameter *other = builder->space->parameters[i];
        if (text_equal(other->name, parameter->name))
            return node_key_error(err, node, "another parameter is also named %s; rename one",
                                  parameter->name);
        if (text_equal(other->variable, parameter->variable))
            node_warn(builder->warnings, node,
                      "%s and %s share the variable %s, which holds the later one; rename one, or "
                      "read DROVER_PARAMS",
                      other->name, parameter->name, parameter->variable);
    }
    return 0;
}

static int add_parameter(const struct builder *builder, const struct parameter *group,
                         const struct node *node, struct parameter **out, struct error *err)
{
    struct space *space = builder->space;
    if (space->len == SPACE_MAX_PARAMETERS)
        return node_key_error(err, node, "over the limit of %d parameters; remove some",
                              SPACE_MAX_PARAMETERS);
    struct parameter *parameter = arena_alloc(builder->arena, sizeof(*parameter));
    *parameter = (struct parameter){ .group = group, .node = node, .index = space->len };
    if (name_parameter(builder, parameter, err) < 0)
        return -1;
    PUSH(space->parameters, space->len, parameter);
    *out = parameter;
    return 0;
}

static int read_parameter(const struct builder *builder, const struct parameter *group,
                          const struct node *node, struct error *err)
{
    struct parameter *parameter;
    if (add_parameter(builder, group, node, &parameter, err) < 0)
        return -1;
    const struct node *members = node_member(node, "parameters");
    parameter->is_group = members != NULL;
    if (!members)
        return domain_read(&parameter->domain, node, builder->arena, builder->warnings, err);
    for (const struct node *other = node->first; other; other = other->next)
        if (other != members && !text_equal(other->key, "when"))
            return node_key_error(err, other,
                                  "cannot be used with `parameters`; move it inside, or remove it");
    return read_group(builder, parameter, members, err);
}

static int read_group(const struct builder *builder, const struct parameter *group,
                      const struct node *node, struct error *err)
{
    if (node->kind != NODE_MAP || node->len == 0)
        return expected(err, node,
                        "a map of one parameter or more, such as {lr: {values: [1, 2]}}");
    for (const struct node *member = node->first; member; member = member->next)
        if (read_parameter(builder, group, member, err) < 0)
            return -1;
    return 0;
}

int space_read(struct space *space, const struct node *node, struct arena *arena,
               struct strlist *warnings, struct error *err)
{
    if (read_group(&(struct builder){ space, arena, warnings }, NULL, node, err) < 0)
        return -1;
    return conditions_read(space, arena, err);
}

int space_add_list(struct space *space, const struct node *list, struct arena *arena,
                   struct strlist *warnings, struct error *err)
{
    struct parameter *parameter;
    if (add_parameter(&(struct builder){ space, arena, warnings }, NULL, list, &parameter, err) < 0)
        return -1;
    parameter->domain.distribution = distribution_find("categorical");
    return expect_json(list, warnings, &parameter->domain.values, err);
}

void space_free(struct space *space)
{
    for (size_t i = 0; i < space->len; i++) {
        domain_free(&space->parameters[i]->domain);
        for (struct condition *when = space->parameters[i]->when; when; when = when->next)
            json_decref(when->values);
    }
    free(space->parameters);
}

int64_t space_grid_size(const struct space *space)
{
    int64_t size = 1;
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        if (!parameter->is_group &&
            __builtin_mul_overflow(size, domain_grid_size(&parameter->domain), &size))
            size = INT64_MAX;
    }
    return size;
}

static bool every_value_has(const json_t *values, const char *member)
{
    for (size_t i = 0; i < json_array_size(values); i++)
        if (!params_lookup(json_array_get(values, i), member))
            return false;
    return values != NULL;
}

const struct parameter *space_find(const struct space *space, const char *name)
{
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        const char *rest = text_after(name, parameter->name);
        if (rest &&
            (!*rest || (*rest == '.' && every_value_has(parameter->domain.values, rest + 1))))
            return parameter;
    }
    return NULL;
}

static bool fits(const struct space *space, const json_t *params, bool takes_any_value)
{
    AUTO_JSON json_t *rebuilt = json_object();
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        if (!parameter_is_active(parameter, params))
            continue;
        json_t *value = parameter_get(parameter, params);
        if (!value ||
            !(takes_any_value || parameter->is_group || domain_allows(&parameter->domain, value)))
            return false;
        parameter_put(parameter, rebuilt, parameter->is_group ? json_object() : json_incref(value));
    }
    return json_equal(rebuilt, params);
}

bool space_allows(const struct space *space, const json_t *params)
{
    return fits(space, params, false) && constraint_allows(space->constraint, params);
}

bool space_has_parameters(const struct space *space, const json_t *params)
{
    return fits(space, params, true);
}

int parameter_expect(const struct space *space, const struct node *node, const char *name,
                     const struct parameter **out, struct error *err)
{
    const struct parameter *parameter = space_find(space, name);
    if (parameter) {
        *out = parameter;
        return 0;
    }
    if (space->len == 0)
        return node_key_error(err, node, "there are no parameters; add `parameters`");
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = name };
    for (size_t i = 0; i < space->len; i++)
        alternatives_offer(&known, space->parameters[i]->name);
    return node_key_error(err, node, "unknown parameter; %.500s", alternatives_remedy(&known));
}

bool parameter_is_overridden(const struct parameter *parameter)
{
    for (const struct node *option = parameter->node->first; option; option = option->next)
        if (option->location.line == 0)
            return true;
    return false;
}

bool parameter_is_active(const struct parameter *parameter, const json_t *params)
{
    for (const struct condition *when = parameter->when; when; when = when->next)
        if (!condition_holds(when, params))
            return false;
    return !parameter->group || parameter_is_active(parameter->group, params);
}

bool parameter_is_always_active(const struct parameter *parameter)
{
    return !parameter->when && (!parameter->group || parameter_is_always_active(parameter->group));
}

bool parameter_name_is_valid(const char *name)
{
    for (const char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c) || strchr(" =${}", *c))
            return false;
    return *name && strlen(name) <= SPACE_MAX_NAME;
}

void parameter_add_variable_part(struct buf *out, const char *key)
{
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        buf_addc(out, isalnum(*c) ? (char)toupper(*c) : '_');
}

json_t *parameter_get(const struct parameter *parameter, const json_t *params)
{
    const json_t *container = parameter->group ? parameter_get(parameter->group, params) : params;
    return json_object_get(container, parameter->node->key);
}

void parameter_put(const struct parameter *parameter, json_t *params, json_t *value)
{
    if (parameter->group && !parameter_get(parameter->group, params))
        parameter_put(parameter->group, params, json_object());
    json_t *container = parameter->group ? parameter_get(parameter->group, params) : params;
    json_object_set_new(container, parameter->node->key, value);
}

static void flatten_group(const struct space *space, const char *prefix, const json_t *members,
                          json_t *flat)
{
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)members, key, member) {
        AUTO_FREE char *name = xasprintf("%s%s%s", prefix, *prefix ? "." : "", key);
        const struct parameter *parameter = json_is_object(member) ? space_find(space, name) : NULL;
        if (parameter && parameter->is_group)
            flatten_group(space, name, member, flat);
        else
            json_object_set(flat, name, member);
    }
}

json_t *space_flatten(const struct space *space, const json_t *params)
{
    json_t *flat = json_object();
    flatten_group(space, "", params, flat);
    return flat;
}

const json_t *params_lookup(const json_t *params, const char *name)
{
    if (!json_is_object(params))
        return NULL;
    const json_t *value = json_object_get(params, name);
    for (const char *dot = strchr(name, '.'); dot && !value; dot = strchr(dot + 1, '.'))
        value = params_lookup(json_object_getn(params, name, (size_t)(dot - name)), dot + 1);
    return value;
}
