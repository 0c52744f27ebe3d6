#include "spec/config/merge.h"

#include <string.h>

#include "base/text.h"

/* A container on the path to a parameter. */
struct position {
    struct config_value *container; /* a map or a list that is not shared */
    const char *path;               /* its dotted name and a dot; "" for the root */
};

static int put(struct config_merge *merge, struct position at, const char *key, const char *rest,
               const json_t *value, struct error *err);

/* Like config_value_find(), but it follows YAML's merge keys. */
static struct config_value *look_up(const struct config_value *container, const char *key)
{
    const struct config_member *own = config_value_find(container, key);
    if (own)
        return own->value;
    struct config_value *found = NULL;
    for (const struct config_member *member = container->first; member; member = member->next) {
        if (!member->is_merge)
            continue;
        const struct config_value *merged = member->value;
        struct config_value *here = merged->kind == CONFIG_MAP ? look_up(merged, key) : NULL;
        const struct config_member *item = merged->kind == CONFIG_LIST ? merged->first : NULL;
        for (; item && !here; item = item->next)
            here = look_up(item->value, key);
        found = here ? here : found;
    }
    return found;
}

/* The copy has no anchor, so aliases keep the value that they had. */
static struct config_value *unshare(struct arena *arena, struct config_value *value)
{
    if (!value->is_shared)
        return value;
    struct config_value *copy = config_value_new(arena, value->kind);
    copy->tag = value->tag;
    copy->is_section = value->is_section;
    for (const struct config_member *member = value->first; member; member = member->next)
        config_value_append(arena, copy, *member);
    return copy;
}

static void remove_member(struct config_value *map, const struct config_member *removed)
{
    map->last = NULL;
    map->count--;
    for (struct config_member **link = &map->first; *link;) {
        if (*link == removed) {
            *link = removed->next;
        } else {
            map->last = *link;
            link = &(*link)->next;
        }
    }
}

/* NULL removes the member. */
static void store(struct config_merge *merge, struct config_value *container, const char *key,
                  struct config_value *value)
{
    struct config_member *member = config_value_find(container, key);
    if (member && value)
        member->value = value;
    else if (member)
        remove_member(container, member);
    else if (value)
        config_value_append(merge->arena, container,
                            (struct config_member){ arena_strdup(merge->arena, key),
                                                    merge->format->new_key(merge->arena, key),
                                                    .value = value });
}

/* Gives NULL for a null that the format lacks. */
static int convert(struct config_merge *merge, const json_t *value, bool is_item,
                   struct config_value **out, struct error *err)
{
    *out = NULL;
    if (json_is_null(value) && !merge->format->has_null)
        return is_item ? error_set(err, ERR_INVALID,
                                   "this format has no null to put in a list; use another value")
                       : 0;
    if (!json_is_array(value) && !json_is_object(value)) {
        *out = merge->format->new_scalar(merge->arena, value);
        return 0;
    }
    struct config_value *container =
        config_value_new(merge->arena, json_is_array(value) ? CONFIG_LIST : CONFIG_MAP);
    struct config_value *child;
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (convert(merge, json_array_get(value, i), true, &child, err) < 0)
            return -1;
        config_value_append(merge->arena, container, (struct config_member){ .value = child });
    }
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member) {
        if (convert(merge, member, false, &child, err) < 0)
            return -1;
        store(merge, container, key, child);
    }
    *out = container;
    return 0;
}

static const char *join(struct arena *arena, const char *path, const char *key, const char *rest)
{
    AUTO_FREE char *name = xasprintf("%s%s%s%s", path, key, rest ? "." : "", rest ? rest : "");
    return arena_strdup(arena, name);
}

static void note_addition(struct config_merge *merge, struct position at, const char *key,
                          const char *rest)
{
    if (merge->added)
        return;
    struct suggestion suggestion = { .typed = key };
    for (const struct config_member *member = at.container->first; member; member = member->next)
        if (member->name)
            suggestion_offer(&suggestion, member->name);
    merge->added = join(merge->arena, at.path, key, rest);
    merge->similar = suggestion.best ? join(merge->arena, at.path, suggestion.best, rest) : NULL;
}

/* The key is the longest prefix of the dotted name that the container has, or else its first
 * part. */
static int put_dotted(struct config_merge *merge, struct position at, const char *name,
                      const json_t *value, struct error *err)
{
    AUTO_FREE char *key = xstrdup(name);
    for (char *dot; !look_up(at.container, key) && (dot = strrchr(key, '.'));)
        *dot = '\0';
    const char *end = name + strlen(key);
    return put(merge, at, key, *end ? end + 1 : NULL, value, err);
}

static int put_within(struct config_merge *merge, struct position at, const char *rest,
                      const json_t *value, struct error *err)
{
    if (rest)
        return put_dotted(merge, at, rest, value, err);
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)value, key, member)
        if (put(merge, at, key, NULL, member, err) < 0)
            return -1;
    return 0;
}

/* `rest` is what follows `key` in the dotted name, or NULL. */
static int put(struct config_merge *merge, struct position at, const char *key, const char *rest,
               const json_t *value, struct error *err)
{
    struct config_value *old = look_up(at.container, key);
    bool in_list = at.container->kind == CONFIG_LIST;
    if (!old && in_list)
        return error_set(err, ERR_INVALID,
                         "%.*s is a list of %zu, with no item %s; number its items from 0",
                         (int)strlen(at.path) - 1, at.path, at.container->count, key);
    if (!old)
        note_addition(merge, at, key, rest);
    bool is_empty = !old || old->is_null;
    if (rest && !is_empty && old->kind == CONFIG_SCALAR)
        return error_set(err, ERR_INVALID,
                         "%s%s is a single value, so it cannot hold %s; rename the parameter, or "
                         "make that a map",
                         at.path, key, rest);

    struct config_value *new;
    if (rest || (json_object_size(value) > 0 && old && old->kind == CONFIG_MAP)) {
        new = is_empty ? config_value_new(merge->arena, CONFIG_MAP) : unshare(merge->arena, old);
        new->is_section = new->is_section || is_empty;
        struct position within = { new, join(merge->arena, at.path, key, "") };
        if (put_within(merge, within, rest, value, err) < 0)
            return -1;
    } else {
        if (convert(merge, value, in_list, &new, err) < 0)
            return -1;
        if (old && old->kind == CONFIG_LIST && json_is_array(value))
            new->tag = old->tag; /* A tuple is still written as a tuple. */
    }
    store(merge, at.container, key, new);
    return 0;
}

int config_merge_put(struct config_merge *merge, const char *name, const json_t *value,
                     struct error *err)
{
    merge->root = unshare(merge->arena, merge->root);
    return put_dotted(merge, (struct position){ merge->root, "" }, name, value, err);
}
