#include "yaml/document.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "yaml/scalar.h"
#include "yaml/syntax.h"

struct loader {
    const struct document_input *input;
    struct arena *arena;
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* from a name to an index in `anchored` */
    struct node **anchored;
    size_t anchored_len;
    size_t values;
    size_t text_bytes;
};

static int load_node(struct loader *loader, struct node *node, int depth, struct error *err);

static void loader_free(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    json_decref(loader->anchors);
    free(loader->anchored);
}
DEFINE_AUTO_STRUCT(struct loader, loader_free)

static int advance(struct loader *loader, struct error *err)
{
    return syntax_next_event(&loader->parser, loader->input, &loader->event, err);
}

static struct location current_location(const struct loader *loader)
{
    return syntax_location(loader->input, loader->event.start_mark);
}

/* Counts a finished node against the limits. */
static int count_node(struct loader *loader, const struct node *node, struct error *err)
{
    loader->values++;
    loader->text_bytes +=
        (node->text ? strlen(node->text) : 0) + (node->key ? strlen(node->key) : 0);
    if (loader->values <= DOCUMENT_MAX_VALUES && loader->text_bytes <= DOCUMENT_MAX_TEXT)
        return 0;
    node_record_error(err, node, current_location(loader),
                      "with aliases expanded, the file is over the limit of %d values or %ld MiB "
                      "of text; use fewer aliases, or a range in place of a long list",
                      DOCUMENT_MAX_VALUES, DOCUMENT_MAX_TEXT / MIB);
    return -1;
}

static int check_can_add_child(const struct node *parent, int depth, struct error *err)
{
    if (depth >= DOCUMENT_MAX_DEPTH)
        return node_error(err, parent, "nesting is over the limit of %d levels; flatten it",
                          DOCUMENT_MAX_DEPTH);
    if (parent->kind == NODE_MAP && parent->len >= DOCUMENT_MAX_KEYS)
        return node_error(err, parent, "the map is over the limit of %d keys; remove some",
                          DOCUMENT_MAX_KEYS);
    return 0;
}

static int copy_value(struct loader *loader, struct node *to, const struct node *from, int depth,
                      struct error *err);

/* Adds a copy of `child` to `parent`, which is at `depth`. */
static int copy_child(struct loader *loader, struct node *parent, const struct node *child,
                      int depth, struct error *err)
{
    if (check_can_add_child(parent, depth, err) < 0)
        return -1;
    struct node *copy = node_new(loader->arena, child->kind, child->location);
    copy->key = child->key;
    copy->key_location = child->key_location;
    node_append(parent, copy);
    return copy_value(loader, copy, child, depth + 1, err);
}

static int copy_value(struct loader *loader, struct node *to, const struct node *from, int depth,
                      struct error *err)
{
    to->kind = from->kind;
    to->plain = from->plain;
    to->text = from->text;
    to->integer = from->integer;
    to->real = from->real;
    for (const struct node *child = from->first; child; child = child->next)
        if (copy_child(loader, to, child, depth, err) < 0)
            return -1;
    return count_node(loader, to, err);
}

static int load_alias(struct loader *loader, struct node *node, int depth, struct error *err)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    const json_t *index = json_object_get(loader->anchors, name);
    if (!index)
        return node_error(err, node,
                          "no anchor &%.64s ends before this alias; define it further up, or "
                          "quote text that starts with *",
                          name);
    return copy_value(loader, node, loader->anchored[json_integer_value(index)], depth, err);
}

static int copy_scalar_text(struct loader *loader, const struct node *node, const char **out,
                            struct error *err)
{
    const char *text = (const char *)loader->event.data.scalar.value;
    size_t len = loader->event.data.scalar.length;
    if (memchr(text, '\0', len))
        return node_error(err, node, "a NUL cannot be passed to a command; remove the \\0");
    *out = arena_strndup(loader->arena, text, len);
    return 0;
}

static int apply_tag(struct node *node, const char *tag, struct error *err)
{
    static const char *const tags[] = {
        [NODE_NULL] = YAML_NULL_TAG,  [NODE_BOOL] = YAML_BOOL_TAG, [NODE_INT] = YAML_INT_TAG,
        [NODE_REAL] = YAML_FLOAT_TAG, [NODE_TEXT] = YAML_STR_TAG,  [NODE_LIST] = YAML_SEQ_TAG,
        [NODE_MAP] = YAML_MAP_TAG,
    };
    if (node->text && !text_equal(tag, YAML_STR_TAG))
        scalar_resolve(node);
    if (node->kind == NODE_INT && text_equal(tag, YAML_FLOAT_TAG))
        node->kind = NODE_REAL;
    if (!text_equal(tag, tags[node->kind]))
        return node_error(err, node,
                          "the tag %.64s is unknown or does not fit its value; remove it, or "
                          "quote text that starts with !",
                          tag);
    return 0;
}

static int load_scalar(struct loader *loader, struct node *node, struct error *err)
{
    node->kind = NODE_TEXT;
    if (copy_scalar_text(loader, node, &node->text, err) < 0)
        return -1;
    node->plain = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                  !loader->event.data.scalar.tag;
    if (!node->plain)
        return 0;
    if (text_after(node->text + strcspn(node->text, ": "), ":" NO_BREAK_SPACE))
        return node_error(
            err, node,
            "a no-break space follows the colon, so YAML sees no key here; retype the space");
    scalar_resolve(node);
    return 0;
}

static int load_list(struct loader *loader, struct node *list, int depth, struct error *err)
{
    list->kind = NODE_LIST;
    while (advance(loader, err) == 0) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (check_can_add_child(list, depth, err) < 0)
            return -1;
        struct node *item = node_new(loader->arena, NODE_NULL, current_location(loader));
        node_append(list, item);
        if (load_node(loader, item, depth + 1, err) < 0)
            return -1;
    }
    return -1;
}

static int merge_map(struct loader *loader, struct node *map, const struct node *from, int depth,
                     struct error *err)
{
    if (from->kind != NODE_MAP)
        return node_error(err, from, "only maps can be merged; write <<: *NAME for a map's anchor");
    for (const struct node *member = from->first; member; member = member->next) {
        if (node_member(map, member->key))
            continue;
        if (copy_child(loader, map, member, depth, err) < 0)
            return -1;
        map->last->merged = true;
    }
    return 0;
}

static int load_merge(struct loader *loader, struct node *map, struct node *value, int depth,
                      struct error *err)
{
    if (load_node(loader, value, depth + 1, err) < 0)
        return -1;
    if (value->kind != NODE_LIST)
        return merge_map(loader, map, value, depth, err);
    for (const struct node *item = value->first; item; item = item->next)
        if (merge_map(loader, map, item, depth, err) < 0)
            return -1;
    return 0;
}

static int load_member(struct loader *loader, struct node *map, int depth, struct error *err)
{
    if (loader->event.type != YAML_SCALAR_EVENT) {
        node_record_error(err, map, current_location(loader),
                          "a key must be a word; quote text that starts with {, [ or *");
        return -1;
    }
    struct node *member = node_new(loader->arena, NODE_NULL, current_location(loader));
    member->parent = map;
    bool plain_key = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (check_can_add_child(map, depth, err) < 0 ||
        copy_scalar_text(loader, map, &member->key, err) < 0 || advance(loader, err) < 0)
        return -1;
    if (plain_key && text_equal(member->key, "<<"))
        return load_merge(loader, map, member, depth, err);

    struct node *earlier = node_member(map, member->key);
    if (earlier && !earlier->merged) {
        AUTO(buf_free) struct buf first = { 0 };
        location_add(&first, earlier->key_location);
        return node_key_error(err, member, "duplicate key, first given at %s; keep one of them",
                              buf_str(&first));
    }
    if (earlier)
        node_replace(earlier, member);
    else
        node_append(map, member);
    return load_node(loader, member, depth + 1, err);
}

static int load_map(struct loader *loader, struct node *map, int depth, struct error *err)
{
    map->kind = NODE_MAP;
    while (advance(loader, err) == 0) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return 0;
        if (load_member(loader, map, depth, err) < 0)
            return -1;
    }
    return -1;
}

static const char *copy_or_null(struct loader *loader, const yaml_char_t *text)
{
    return text ? arena_strdup(loader->arena, (const char *)text) : NULL;
}

/* Fills `node` from the current event and those that belong to it. */
static int load_node(struct loader *loader, struct node *node, int depth, struct error *err)
{
    const yaml_event_t *event = &loader->event;
    node->location = current_location(loader);
    if (event->type == YAML_ALIAS_EVENT)
        return load_alias(loader, node, depth, err);

    const char *anchor;
    const char *tag;
    int result;
    if (event->type == YAML_SCALAR_EVENT) {
        anchor = copy_or_null(loader, event->data.scalar.anchor);
        tag = copy_or_null(loader, event->data.scalar.tag);
        result = load_scalar(loader, node, err);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        anchor = copy_or_null(loader, event->data.sequence_start.anchor);
        tag = copy_or_null(loader, event->data.sequence_start.tag);
        result = load_list(loader, node, depth, err);
    } else {
        anchor = copy_or_null(loader, event->data.mapping_start.anchor);
        tag = copy_or_null(loader, event->data.mapping_start.tag);
        result = load_map(loader, node, depth, err);
    }
    if (result < 0 || (tag && apply_tag(node, tag, err) < 0))
        return -1;
    if (anchor) {
        json_object_set_new(loader->anchors, anchor,
                            json_integer((json_int_t)loader->anchored_len));
        PUSH(loader->anchored, loader->anchored_len, node);
    }
    return count_node(loader, node, err);
}

/* Empty documents, as a stray `---` makes, do not count. */
static int load_stream(struct loader *loader, struct node *root, struct error *err)
{
    while (advance(loader, err) == 0) {
        const yaml_event_t *event = &loader->event;
        if (event->type == YAML_STREAM_END_EVENT)
            return 0;
        bool empty =
            event->type == YAML_SCALAR_EVENT && event->start_mark.index == event->end_mark.index;
        if (empty || event->type == YAML_STREAM_START_EVENT ||
            event->type == YAML_DOCUMENT_START_EVENT || event->type == YAML_DOCUMENT_END_EVENT)
            continue;
        if (loader->values > 0) {
            node_record_error(err, root, current_location(loader),
                              "a second document starts here; remove the --- before it, or give "
                              "each run its own file");
            return -1;
        }
        if (load_node(loader, root, 0, err) < 0)
            return -1;
    }
    return -1;
}

int document_parse(struct arena *arena, const struct document_input *input, struct node **out,
                   struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    syntax_adapt_json(&text, input->text, input->len);
    AUTO(loader_free)
    struct loader loader = { .input = input, .arena = arena, .anchors = json_object() };
    if (syntax_start(&loader.parser, buf_str(&text), text.len, input->origin, err) < 0)
        return -1;

    struct node *root = node_new(arena, NODE_NULL, current_location(&loader));
    if (load_stream(&loader, root, err) < 0)
        return -1;
    *out = root;
    return 0;
}
