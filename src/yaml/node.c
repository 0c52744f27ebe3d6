#include "yaml/node.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define MAX_WARNINGS 50

struct node *node_new(struct arena *arena, enum node_kind kind, struct location location)
{
    struct node *node = arena_alloc(arena, sizeof(*node));
    *node = (struct node){ .kind = kind, .location = location, .key_location = location };
    return node;
}

void node_append(struct node *parent, struct node *child)
{
    child->parent = parent;
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
    parent->len++;
}

void node_replace(struct node *child, struct node *replacement)
{
    struct node *parent = child->parent;
    struct node *rest = parent->first;
    parent->first = parent->last = NULL;
    parent->len = 0;
    while (rest) {
        struct node *kept = rest == child ? replacement : rest;
        rest = rest->next;
        if (kept)
            node_append(parent, kept);
    }
}

static struct node *find_member(const struct node *map, const char *key, size_t len)
{
    if (!map || map->kind != NODE_MAP)
        return NULL;
    for (struct node *member = map->first; member; member = member->next)
        if (strncmp(member->key, key, len) == 0 && member->key[len] == '\0')
            return member;
    return NULL;
}

struct node *node_member(const struct node *map, const char *key)
{
    return find_member(map, key, strlen(key));
}

const struct node *node_find(const struct node *map, const char *path)
{
    size_t len = strcspn(path, ".");
    if (!find_member(map, path, len))
        len = strlen(path);
    const struct node *member = find_member(map, path, len);
    if (!member || member->kind == NODE_NULL)
        return NULL;
    return path[len] ? node_find(member, path + len + 1) : member;
}

bool node_equal(const struct node *a, const struct node *b)
{
    if (!a || !b)
        return a == b;
    bool equal = a->len == b->len && text_equal(a->text, b->text) && text_equal(a->key, b->key);
    for (a = a->first, b = b->first; equal && a; a = a->next, b = b->next)
        equal = node_equal(a, b);
    return equal;
}

void location_add(struct buf *out, struct location location)
{
    buf_adds(out, location.origin);
    if (location.line > 0)
        buf_addf(out, ":%d:%d", location.line, location.column);
}

static void add_path(struct buf *out, const struct node *node)
{
    if (!node->parent)
        return;
    add_path(out, node->parent);
    if (node->key) {
        buf_addf(out, "%s%.200s", node->parent->parent ? "." : "", node->key);
        return;
    }
    size_t index = 0;
    for (const struct node *item = node->parent->first; item != node; item = item->next)
        index++;
    buf_addf(out, "[%zu]", index);
}

void node_add_location(struct buf *out, const struct node *node, struct location location)
{
    location_add(out, location);
    if (node->parent)
        buf_adds(out, ": ");
    add_path(out, node);
}

void node_record_error(struct error *err, const struct node *node, struct location location,
                       const char *format, ...)
{
    AUTO(buf_free) struct buf message = { 0 };
    node_add_location(&message, node, location);
    buf_adds(&message, ": ");
    va_list args;
    va_start(args, format);
    buf_vaddf(&message, format, args);
    va_end(args);
    error_record(err, ERR_INVALID, "%s", buf_str(&message));
}

void node_warn(struct strlist *warnings, const struct node *node, const char *format, ...)
{
    if (warnings->len >= MAX_WARNINGS)
        return;
    AUTO(buf_free) struct buf message = { 0 };
    node_add_location(&message, node, node->location);
    buf_adds(&message, ": ");
    va_list args;
    va_start(args, format);
    buf_vaddf(&message, format, args);
    va_end(args);
    if (!strlist_has(warnings, buf_str(&message)))
        strlist_add(warnings, buf_str(&message));
}
