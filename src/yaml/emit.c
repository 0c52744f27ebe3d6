#include "yaml/emit.h"

#include <string.h>

#include "base/text.h"

static int write_bytes(void *data, unsigned char *bytes, size_t len)
{
    struct emitter *emitter = data;
    buf_add(emitter->out, bytes, len);
    return emitter->out->len <= emitter->limit;
}

bool emit_event(struct emitter *emitter, int initialized)
{
    return initialized && yaml_emitter_emit(&emitter->yaml, &emitter->event);
}

/* Outside double quotes, a tab or one of Unicode's own line breaks may not be read back as it was.
 */
yaml_scalar_style_t emit_choose_style(const char *text, bool plain)
{
    if (strchr(text, '\t') || strstr(text, "\xc2\x85") || strstr(text, "\u2028") ||
        strstr(text, "\u2029"))
        return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (strchr(text, '\n'))
        return YAML_LITERAL_SCALAR_STYLE;
    return plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

/* libyaml adds quotes of its own to text that cannot stand without them. */
static bool put_text(struct emitter *emitter, const char *text, bool plain)
{
    return emit_event(emitter, yaml_scalar_event_initialize(
                                   &emitter->event, NULL, NULL, (yaml_char_t *)text,
                                   (int)strlen(text), true, true, emit_choose_style(text, plain)));
}

static bool put_node(struct emitter *emitter, const struct node *node);

static bool put_children(struct emitter *emitter, const struct node *node)
{
    for (const struct node *child = node->first; child; child = child->next) {
        if (child->key && !put_text(emitter, child->key, !text_equal(child->key, "<<")))
            return false;
        if (!put_node(emitter, child))
            return false;
    }
    return true;
}

static bool put_node(struct emitter *emitter, const struct node *node)
{
    yaml_event_t *event = &emitter->event;
    if (node->kind == NODE_MAP)
        return emit_event(emitter, yaml_mapping_start_event_initialize(event, NULL, NULL, true,
                                                                       YAML_BLOCK_MAPPING_STYLE)) &&
               put_children(emitter, node) &&
               emit_event(emitter, yaml_mapping_end_event_initialize(event));
    if (node->kind == NODE_LIST)
        return emit_event(emitter, yaml_sequence_start_event_initialize(
                                       event, NULL, NULL, true, YAML_BLOCK_SEQUENCE_STYLE)) &&
               put_children(emitter, node) &&
               emit_event(emitter, yaml_sequence_end_event_initialize(event));
    return put_text(emitter, node->text, node->plain || node->kind != NODE_TEXT);
}

bool emit_document(bool (*write_root)(struct emitter *, const void *), const void *root,
                   size_t limit, struct buf *out)
{
    struct emitter emitter = { .out = out, .limit = limit };
    yaml_event_t *event = &emitter.event;
    if (!yaml_emitter_initialize(&emitter.yaml))
        return false;
    yaml_emitter_set_output(&emitter.yaml, write_bytes, &emitter);
    yaml_emitter_set_unicode(&emitter.yaml, true);
    yaml_emitter_set_width(&emitter.yaml, -1);
    bool written =
        emit_event(&emitter, yaml_stream_start_event_initialize(event, YAML_UTF8_ENCODING)) &&
        emit_event(&emitter, yaml_document_start_event_initialize(event, NULL, NULL, NULL, true)) &&
        write_root(&emitter, root) &&
        emit_event(&emitter, yaml_document_end_event_initialize(event, true));
    yaml_emitter_delete(&emitter.yaml);
    return written;
}

static bool put_root(struct emitter *emitter, const void *node)
{
    return put_node(emitter, node);
}

bool emit_yaml(const struct node *node, size_t limit, struct buf *out)
{
    return emit_document(put_root, node, limit, out);
}
