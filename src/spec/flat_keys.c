#include "spec/flat_keys.h"

#include <string.h>

#include "base/text.h"
#include "spec/keys.h"
#include "yaml/scalar.h"

static void add_quoted(struct buf *out, const char *text)
{
    AUTO_JSON json_t *string = json_text(text);
    json_add(out, string);
}

static bool reads_as_text(const char *text)
{
    struct node bare = { .text = text };
    scalar_resolve(&bare);
    return bare.kind == NODE_TEXT && !strchr("[{\"", text[0]);
}

/* Different values always get different text. */
static void add_value(struct buf *out, const struct node *node, bool nested)
{
    if (node->kind == NODE_LIST || node->kind == NODE_MAP) {
        buf_addc(out, node->kind == NODE_LIST ? '[' : '{');
        for (const struct node *child = node->first; child; child = child->next) {
            if (child->key)
                buf_addf(out, "%s: ", child->key);
            add_value(out, child, true);
            buf_adds(out, child->next ? ", " : "");
        }
        buf_addc(out, node->kind == NODE_LIST ? ']' : '}');
    } else if (node->kind == NODE_NULL) {
        buf_adds(out, "null");
    } else if (node->kind == NODE_TEXT &&
               (!reads_as_text(node->text) || (nested && strpbrk(node->text, ",]}")))) {
        add_quoted(out, node->text);
    } else {
        buf_adds(out, node->text);
    }
}

/* An update cannot rename a run. Only in `pod` does a null differ from a missing key. */
static bool is_significant(const char *path, const struct node *node)
{
    const struct key *key = keys_find(path);
    if (text_equal(path, "name") || text_after(path, KEYS_IGNORED_PREFIX))
        return false;
    return (!key || keys_has_effect(key)) && (node->kind != NODE_NULL || text_after(path, "pod."));
}

static void flatten_into(json_t *values, const char *prefix, const struct node *map)
{
    for (const struct node *node = map->first; node; node = node->next) {
        AUTO_FREE char *path = xasprintf("%s%s%s", prefix, *prefix ? "." : "", node->key);
        AUTO(buf_free) struct buf text = { 0 };
        if (!is_significant(path, node))
            continue;
        if (node->kind == NODE_MAP && (node->len > 0 || keys_find(path))) {
            flatten_into(values, path, node);
        } else {
            add_value(&text, node, false);
            json_object_set_new(values, path, json_text(buf_str(&text)));
        }
    }
}

json_t *flat_keys_of(const struct node *document)
{
    json_t *values = json_object();
    flatten_into(values, "", document);
    return values;
}

json_t *flat_keys_compare(json_t *before, json_t *after)
{
    json_t *either = json_copy(after);
    json_object_update_missing(either, before);
    const char *key;
    json_t *unused;
    json_object_foreach (before, key, unused)
        if (json_equal(json_object_get(before, key), json_object_get(after, key)))
            json_object_del(either, key);
    return either;
}
