#include "spec/sweep/given_values.h"

#include <string.h>

#include "spec/launch/original_spelling.h"
#include "spec/set_option.h"
#include "spec/sweep/repeats.h"
#include "yaml/expect.h"

static int refuse_unknown(const struct space *space, const char *name, struct error *err)
{
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = name };
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        if (parameter->is_group)
            continue;
        if (parameter->group && text_equal(parameter->node->key, name))
            return error_set(err, ERR_INVALID, "there is no parameter %s; did you mean \"%s\"?",
                             name, parameter->name);
        alternatives_offer(&known, parameter->name);
    }
    return error_set(err, ERR_INVALID, "there is no parameter %.200s; %.500s", name,
                     space->len > 0 ? alternatives_remedy(&known) : "only `repeats` vary");
}

static int find_parameter(const struct spec *spec, const char *name, const struct parameter **out,
                          struct error *err)
{
    struct space repeated = repeats_space(spec);
    if (space_find(&repeated, name))
        return error_set(
            err, ERR_INVALID,
            "%s is in `repeats`, so a trial runs with each of its values; leave it out", name);
    const struct parameter *parameter = space_find(&spec->searched, name);
    if (!parameter)
        return refuse_unknown(&spec->searched, name, err);
    if (!text_equal(parameter->name, name))
        return error_set(err, ERR_INVALID,
                         "%.200s is only a part of %s; give the whole, as in '%s={KEY: VALUE}'",
                         name, parameter->name, parameter->name);
    *out = parameter;
    return 0;
}

/* The text decides first, so that `3` finds a listed "3", and `None` a listed null. */
static json_t *find_listed(const struct spec *spec, const struct parameter *parameter,
                           const struct node *node, const json_t *value)
{
    json_t *alike = NULL;
    for (size_t i = 0; i < json_array_size(parameter->domain.values); i++) {
        json_t *listed = json_array_get(parameter->domain.values, i);
        AUTO(buf_free) struct buf printed = { 0 };
        value_spelling_add_value(&printed, spec, NULL, parameter->name, listed);
        if (node->plain && text_equal(buf_str(&printed), node->text))
            return listed;
        if (json_equal(listed, value) || (!alike && domain_values_equal(listed, value)))
            alike = listed;
    }
    return alike;
}

/* Gives a number the type that a draw has, so that equal configurations are seen to be equal. Null
 * passes, since it often turns a feature off. */
static int read_number(const struct parameter *parameter, const struct node *node, json_t **out,
                       struct error *err)
{
    const struct domain *domain = &parameter->domain;
    bool is_whole = domain->distribution->family == FAMILY_INTEGER;
    bool is_number = node->kind == NODE_INT || (node->kind == NODE_REAL && !is_whole);
    if (!is_number && node->kind != NODE_NULL)
        return error_set(err, ERR_INVALID, "%s takes %s; give one, or null", parameter->name,
                         is_whole ? "whole numbers" : "numbers");
    struct error is_outside;
    if (node->kind == NODE_NULL)
        *out = json_null();
    else if (domain_expect_value(domain, node, out, &is_outside) < 0)
        *out = node->kind == NODE_INT && (is_whole || domain->q_is_int)
                   ? json_integer(node->integer)
                   : json_real(node->real);
    return 0;
}

static int read_value(const struct spec *spec, const struct parameter *parameter, struct node *node,
                      json_t **out, struct error *err)
{
    if (!parameter->domain.values)
        return read_number(parameter, node, out, err);
    AUTO(strlist_free) struct strlist ignored_warnings = { 0 };
    AUTO_JSON json_t *value = NULL;
    value_spelling_keep_as_text(node);
    if (expect_json(node, &ignored_warnings, &value, err) < 0)
        return -1;
    json_t *listed = find_listed(spec, parameter, node, value);
    *out = listed ? json_deep_copy(listed) : STEAL(value);
    return 0;
}

static int read_named(const struct spec *spec, const char *name, struct node *node,
                      struct given_values *given, struct error *err);

static int read_group(const struct spec *spec, const char *name, const struct node *map,
                      struct given_values *given, struct error *err)
{
    if (map->kind != NODE_MAP)
        return error_set(err, ERR_INVALID, "%s is a group; give its members, as in %s.NAME=VALUE",
                         name, name);
    for (struct node *member = map->first; member; member = member->next) {
        AUTO_FREE char *inner = xasprintf("%s.%s", name, member->key);
        if (read_named(spec, inner, member, given, err) < 0)
            return -1;
    }
    return 0;
}

static int read_named(const struct spec *spec, const char *name, struct node *node,
                      struct given_values *given, struct error *err)
{
    const struct parameter *parameter;
    if (find_parameter(spec, name, &parameter, err) < 0)
        return -1;
    if (parameter->is_group)
        return read_group(spec, name, node, given, err);
    if (parameter_get(parameter, given->params))
        return error_set(err, ERR_INVALID,
                         "%s is given twice; add each configuration with a command of its own",
                         name);
    json_t *value;
    if (read_value(spec, parameter, node, &value, err) < 0)
        return -1;
    if (json_is_number(value))
        value_spelling_put(given->spellings, name, value, node->text);
    parameter_put(parameter, given->params, value);
    return 0;
}

static int read_word(const struct spec *spec, const char *word, struct given_values *given,
                     struct error *err)
{
    size_t name_len = strcspn(word, "=");
    if (!word[name_len] || !word[name_len + 1] || name_len == 0)
        return error_set(err, ERR_INVALID, "%.200s: expected NAME=VALUE, such as lr=0.01", word);
    if (!text_is_utf8(word, strlen(word)))
        return error_set(err, ERR_INVALID, "%.200s: not valid UTF-8; retype it", word);
    AUTO_FREE char *name = xstrndup(word, name_len);
    AUTO(arena_free) struct arena arena = { 0 };
    struct node *node;
    if (set_option_parse_value(&arena, name, word + name_len + 1, false, &node, err) < 0)
        return -1;
    return read_named(spec, name, node, given, err);
}

int given_values_read(const struct spec *spec, const struct strlist *words,
                      struct given_values *given, struct error *err)
{
    *given = (struct given_values){ json_object(), json_object() };
    for (size_t i = 0; i < words->len; i++)
        if (read_word(spec, words->items[i], given, err) < 0)
            return -1;
    return 0;
}

void given_values_free(struct given_values *given)
{
    json_decref(given->params);
    json_decref(given->spellings);
}

const struct parameter *given_values_find_mismatch(const struct space *space, const json_t *given,
                                                   const json_t *params)
{
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        const json_t *value = parameter->is_group ? NULL : parameter_get(parameter, given);
        if (value && !json_equal(value, parameter_get(parameter, params)))
            return parameter;
    }
    return NULL;
}

void given_values_describe(struct buf *out, const struct spec *spec, const json_t *params,
                           const json_t *spellings)
{
    AUTO_JSON json_t *flat = space_flatten(&spec->space, params);
    const char *separator = "";
    const char *name;
    json_t *value;
    json_object_foreach (flat, name, value) {
        buf_addf(out, "%s%s=", separator, name);
        value_spelling_add_value(out, spec, spellings, name, value);
        separator = " ";
    }
}
