/* The functions of translation.h that check nodes and make new ones. */
#include "spec/katib/translation.h"

#include <string.h>

#include "yaml/document.h"
#include "yaml/scalar.h"

const struct node *katib_find_named(const struct node *list, const char *name)
{
    for (const struct node *item = list ? list->first : NULL; item; item = item->next) {
        const struct node *own = node_find(item, "name");
        if (own && text_equal(own->text, name))
            return item;
    }
    return NULL;
}

static int check_key(const struct node *member, const char *names, struct error *err)
{
    AUTO_FREE char *words = xstrdup(names);
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = member->key };
    char *rest = words;
    for (const char *name; (name = strsep(&rest, " "));) {
        if (text_equal(name, member->key))
            return 0;
        alternatives_offer(&known, name);
    }
    return node_key_error(err, member, "unknown key; %s", alternatives_remedy(&known));
}

int katib_check_map(const struct node *node, const char *names, struct error *err)
{
    if (node && node->kind != NODE_MAP)
        return expected(err, node, "a map");
    for (const struct node *member = node && names ? node->first : NULL; member;
         member = member->next)
        if (check_key(member, names, err) < 0)
            return -1;
    return 0;
}

int katib_check_named(const struct node *node, const char *names, struct error *err)
{
    if (node && node->kind != NODE_LIST)
        return expected(err, node, "a list of maps, each with a `name`");
    if (node && node->len > DOCUMENT_MAX_KEYS)
        return node_error(err, node, "over the limit of %d items; remove some", DOCUMENT_MAX_KEYS);
    for (const struct node *item = node ? node->first : NULL; item; item = item->next) {
        const struct node *name;
        if (katib_check_map(item, names, err) < 0 ||
            katib_require_text(item, "name", &name, err) < 0)
            return -1;
        if (katib_find_named(node, name->text) != item)
            return node_error(err, name, "%.64s is in this list twice; remove one", name->text);
    }
    return 0;
}

int katib_require(const struct node *map, const char *key, const struct node **out,
                  struct error *err)
{
    const struct node *member = node_find(map, key);
    if (!member)
        return node_error(err, map, "has no `%s`; add it", key);
    *out = member;
    return 0;
}

int katib_require_text(const struct node *map, const char *key, const struct node **out,
                       struct error *err)
{
    const char *text;
    return katib_require(map, key, out, err) < 0 ? -1 : expect_text(*out, &text, err);
}

static struct node *add(struct translation *translation, struct node *parent, const char *key,
                        const struct node *from, enum node_kind kind)
{
    struct node *old = key ? node_member(parent, key) : NULL;
    if (old && old->kind == kind && !old->text)
        return old;
    struct node *node = node_new(translation->arena, kind, from->location);
    node->key = key;
    node->key_location = from->key_location;
    if (old)
        node_replace(old, node);
    else
        node_append(parent, node);
    return node;
}

struct node *katib_add_map(struct translation *translation, struct node *parent, const char *key,
                           const struct node *from)
{
    return add(translation, parent, key, from, NODE_MAP);
}

struct node *katib_add_list(struct translation *translation, struct node *parent, const char *key,
                            const struct node *from)
{
    return add(translation, parent, key, from, NODE_LIST);
}

struct node *katib_add_plain(struct translation *translation, struct node *parent, const char *key,
                             const struct node *from, const char *text)
{
    struct node *node = add(translation, parent, key, from, NODE_TEXT);
    node->text = arena_strdup(translation->arena, text);
    node->plain = true;
    scalar_resolve(node);
    return node;
}

/* It gets quotes only where `convert` would otherwise print something that means another thing. */
struct node *katib_add_text(struct translation *translation, struct node *parent, const char *key,
                            const struct node *from, const char *text)
{
    struct node *node = katib_add_plain(translation, parent, key, from, text);
    bool meaning;
    node->plain = node->kind == NODE_TEXT && !scalar_is_old_bool(node, &meaning);
    node->kind = NODE_TEXT;
    return node;
}
