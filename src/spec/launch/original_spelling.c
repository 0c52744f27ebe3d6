#include "spec/launch/original_spelling.h"

#include <string.h>

#include "base/text.h"
#include "spec/inline_spec.h"
#include "spec/launch/python_repr.h"
#include "yaml/expect.h"

#define DIGITS "0123456789"

/* Shorter text, such as 10e6, is taken for a number. */
#define MIN_HASH_LEN 6

/* True for 007, and for a hash such as 1234e5. */
static bool is_identifier(const char *text)
{
    size_t whole = strspn(text, DIGITS);
    const char *rest = text + whole;
    bool is_hash = *rest == 'e' && strspn(rest + 1, DIGITS) > 0 && strlen(text) >= MIN_HASH_LEN;
    return whole > 1 && (*text == '0' || is_hash);
}

/* The length of the "3." of 3.10; 0 if the text does not end in ".10" or starts with a zero. */
static size_t measure_major(const char *text)
{
    size_t whole = strspn(text, DIGITS);
    return whole > 0 && *text != '0' && text_equal(text + whole, ".10") ? whole + 1 : 0;
}

/* True for 3.10 in a list with 3.1 or with a version near it, unless one such as 3.08 shows that
 * they are decimals. */
static bool is_version(const char *text, const struct node *list)
{
    static const char *const minors[] = { "1", "6", "7", "8", "9", "11", "12", "13", "14" };
    size_t major = measure_major(text);
    bool has_neighbour = false;
    for (const struct node *other = major && list ? list->first : NULL; other;
         other = other->next) {
        if (other->kind != NODE_REAL || strncmp(other->text, text, major) != 0)
            continue;
        const char *minor = other->text + major;
        if (minor[0] == '0' && minor[1])
            return false;
        for (size_t i = 0; i < ARRAY_LEN(minors); i++)
            has_neighbour = has_neighbour || text_equal(minor, minors[i]);
    }
    return has_neighbour;
}

static char *make_key(const char *name, const json_t *value)
{
    AUTO_FREE char *text = json_format(value);
    return xasprintf("%s=%s", name, text);
}

/* --set uses the file's syntax, where `true` is a keyword and has no spelling to keep. */
static bool has_spelling(const struct node *node)
{
    return node->kind == NODE_INT || node->kind == NODE_REAL ||
           (node->kind == NODE_BOOL && text_equal(node->location.origin, INLINE_LABEL));
}

/* `name` is NULL for a part of a list or a map, which is printed with the rest of it. `list`
 * holds the node, or is NULL. */
static void record_value(struct spec *spec, const char *name, const struct node *list,
                         struct node *node)
{
    for (struct node *child = node->first; child; child = child->next)
        record_value(spec, NULL, node->kind == NODE_MAP ? NULL : node, child);
    AUTO_JSON json_t *value = NULL;
    struct error ignored;
    if (!has_spelling(node) ||
        (node->location.line > 0 && !is_identifier(node->text) && !measure_major(node->text)) ||
        expect_json(node, &spec->warnings, &value, &ignored) < 0)
        return;
    if (node->location.line > 0) {
        AUTO_FREE char *number = json_format(value);
        node_warn(&spec->warnings, node,
                  "%.64s is a number, and is passed as %s; write that, or quote it to pass it as "
                  "it is",
                  node->text, number);
        return;
    }
    AUTO_FREE char *key = name ? make_key(name, value) : NULL;
    const char *earlier = key ? json_get_text(spec->spellings, key) : NULL;
    if (is_identifier(node->text) || is_version(node->text, list) ||
        (earlier && !text_equal(earlier, node->text)))
        node->kind = NODE_TEXT;
    else if (key)
        json_object_set_new(spec->spellings, key, json_string(node->text));
}

static void record_group(struct spec *spec, const char *prefix, const struct node *group)
{
    const struct node *parameters = node_member(group, "parameters");
    if (!parameters || parameters->kind != NODE_MAP)
        return;
    for (const struct node *parameter = parameters->first; parameter; parameter = parameter->next) {
        AUTO_FREE char *name =
            xasprintf("%s%s%.*s", prefix, *prefix ? "." : "", SPACE_MAX_NAME, parameter->key);
        const struct node *values = node_member(parameter, "values");
        for (struct node *value = values ? values->first : NULL; value; value = value->next)
            record_value(spec, name, values, value);
        if (node_member(parameter, "value"))
            record_value(spec, name, NULL, node_member(parameter, "value"));
        record_group(spec, name, parameter);
    }
}

void value_spelling_record(struct spec *spec)
{
    if (spec->python_spelling)
        return;
    spec->spellings = json_object();
    record_group(spec, "", spec->document);
    const struct node *repeats = node_member(spec->document, "repeats");
    for (const struct node *list = repeats ? repeats->first : NULL; list; list = list->next)
        for (struct node *value = list->key ? list->first : NULL; value; value = value->next)
            record_value(spec, list->key, list, value);
}

void value_spelling_keep_as_text(struct node *node)
{
    if (node->kind == NODE_HUGE || (has_spelling(node) && is_identifier(node->text)))
        node->kind = NODE_TEXT;
}

void value_spelling_put(json_t *spellings, const char *name, const json_t *value, const char *text)
{
    AUTO_FREE char *key = make_key(name, value);
    json_object_set_new(spellings, key, json_string(text));
}

json_t *value_spelling_find(const struct spec *spec, const json_t *own, const char *name,
                            const json_t *value)
{
    if (json_object_size(spec->spellings) + json_object_size(own) == 0)
        return NULL;
    AUTO_FREE char *key = make_key(name, value);
    json_t *typed = json_object_get(own, key);
    return typed ? typed : json_object_get(spec->spellings, key);
}

void value_spelling_add_value(struct buf *out, const struct spec *spec, const json_t *own,
                              const char *name, const json_t *value)
{
    const json_t *typed = value_spelling_find(spec, own, name, value);
    python_repr_add_str(out, typed ? typed : value);
}
