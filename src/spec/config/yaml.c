/* YAML through libyaml's events, which keep tags, anchors and whether a scalar was quoted. It is
 * written in block style, where every plain scalar can stay plain. */
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "spec/config/config_value.h"
#include "yaml/emit.h"
#include "yaml/scalar.h"
#include "yaml/syntax.h"

#define MAX_VALUES 1000000 /* with aliases expanded */
#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct reader {
    struct document_input input;
    struct arena *arena;
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* from a name to an index in `anchored` */
    struct config_value **anchored;
    size_t anchored_len;
};

static void reader_free(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    json_decref(reader->anchors);
    free(reader->anchored);
}
DEFINE_AUTO_STRUCT(struct reader, reader_free)

static int read_value(struct reader *reader, int depth, struct config_value **out,
                      struct error *err);

static int advance(struct reader *reader, struct error *err)
{
    return syntax_next_event(&reader->parser, &reader->input, &reader->event, err);
}

static int refuse(const struct reader *reader, const char *problem, struct error *err)
{
    AUTO(buf_free) struct buf location = { 0 };
    location_add(&location, syntax_location(&reader->input, reader->event.start_mark));
    return error_set(err, ERR_INVALID, "%s: %s", location.data, problem);
}

static const char *copy_or_null(struct reader *reader, const yaml_char_t *text)
{
    return text ? arena_strdup(reader->arena, (const char *)text) : NULL;
}

/* YAML lets a file reuse an anchor's name, but values may be written in another order, so each
 * anchor is made unique. */
static void add_anchor(struct reader *reader, const char *name, struct config_value *value)
{
    AUTO(buf_free) struct buf unique = { 0 };
    buf_adds(&unique, name);
    while (json_object_get(reader->anchors, buf_str(&unique)))
        buf_addf(&unique, "-%zu", reader->anchored_len);
    value->anchor = arena_strdup(reader->arena, buf_str(&unique));
    AUTO_JSON json_t *index = json_integer((json_int_t)reader->anchored_len);
    json_object_set(reader->anchors, name, index);
    json_object_set(reader->anchors, value->anchor, index);
    PUSH(reader->anchored, reader->anchored_len, value);
}

static int read_alias(struct reader *reader, struct config_value **out, struct error *err)
{
    const json_t *index =
        json_object_get(reader->anchors, (const char *)reader->event.data.alias.anchor);
    if (!index)
        return refuse(reader,
                      "no anchor of this name ends before the alias; define it further up, or "
                      "quote text that starts with *",
                      err);
    *out = reader->anchored[json_integer_value(index)];
    return 0;
}

static struct config_value *read_scalar(struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    struct config_value *value = config_value_new_text(
        reader->arena, (const char *)event->data.scalar.value, event->data.scalar.length);
    value->is_quoted = event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    value->tag = copy_or_null(reader, event->data.scalar.tag);
    struct node resolved = { .text = value->text };
    scalar_resolve(&resolved);
    value->is_null = !value->is_quoted && !value->tag && resolved.kind == NODE_NULL;
    return value;
}

static int read_child(struct reader *reader, struct config_value *container, int depth,
                      struct config_value **out, struct error *err)
{
    if (read_value(reader, depth + 1, out, err) < 0)
        return -1;
    container->height = MAX(container->height, (*out)->height + 1);
    container->descendants += (*out)->descendants + 1;
    if (container->height > CONFIG_MAX_DEPTH || container->descendants > MAX_VALUES)
        return refuse(reader, "with aliases expanded it is too large or too deep; use fewer", err);
    return advance(reader, err);
}

static int read_members(struct reader *reader, struct config_value *container, int depth,
                        struct error *err)
{
    if (depth >= CONFIG_MAX_DEPTH)
        return refuse(reader, "it is nested too deeply; flatten it", err);
    if (advance(reader, err) < 0)
        return -1;
    while (reader->event.type != YAML_MAPPING_END_EVENT &&
           reader->event.type != YAML_SEQUENCE_END_EVENT) {
        struct config_value *key = NULL;
        struct config_member member = { 0 };
        if ((container->kind == CONFIG_MAP &&
             read_child(reader, container, depth, &key, err) < 0) ||
            read_child(reader, container, depth, &member.value, err) < 0)
            return -1;
        if (key && key->is_null && key->len == 0) {
            key->text = "null"; /* libyaml would write '', which is text. */
            key->len = strlen(key->text);
        }
        member.key = key;
        member.is_merge = key && !key->is_quoted && text_equal(key->text, "<<");
        member.name = key && !member.is_merge ? key->text : NULL;
        config_value_append(reader->arena, container, member);
    }
    return 0;
}

/* Reads from the current event to the last that belongs to it. */
static int read_value(struct reader *reader, int depth, struct config_value **out,
                      struct error *err)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, out, err);
    struct config_value *value;
    const char *anchor;
    if (event->type == YAML_SCALAR_EVENT) {
        value = read_scalar(reader);
        anchor = copy_or_null(reader, event->data.scalar.anchor);
    } else {
        bool is_map = event->type == YAML_MAPPING_START_EVENT;
        value = config_value_new(reader->arena, is_map ? CONFIG_MAP : CONFIG_LIST);
        value->tag = copy_or_null(reader, is_map ? event->data.mapping_start.tag
                                                 : event->data.sequence_start.tag);
        anchor = copy_or_null(reader, is_map ? event->data.mapping_start.anchor
                                             : event->data.sequence_start.anchor);
        if (read_members(reader, value, depth, err) < 0)
            return -1;
    }
    value->is_shared = true;
    if (anchor)
        add_anchor(reader, anchor, value);
    *out = value;
    return 0;
}

/* The comments at the top, and the %YAML directive, by which ruamel.yaml reads `yes`. */
static const char *read_preamble(struct reader *reader)
{
    AUTO(buf_free) struct buf preamble = { 0 };
    for (const char *at = reader->input.text; *(at += strspn(at, " \t\r\n")) == '#';) {
        size_t len = strcspn(at, "\r\n");
        text_add_printable(&preamble, at, len);
        buf_addc(&preamble, '\n');
        at += len;
    }
    const yaml_version_directive_t *version = reader->event.data.document_start.version_directive;
    if (version)
        buf_addf(&preamble, "%%YAML %d.%d\n---\n", version->major, version->minor);
    return arena_strdup(reader->arena, buf_str(&preamble));
}

/* Empty documents, as a stray `---` makes, do not count. */
static int read_stream(struct reader *reader, struct config_document *out, struct error *err)
{
    while (advance(reader, err) == 0) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const char *preamble = read_preamble(reader);
        if (advance(reader, err) < 0)
            return -1;
        if (reader->event.type == YAML_SCALAR_EVENT && reader->event.data.scalar.length == 0)
            continue;
        if (out->preamble)
            return refuse(reader, "a second document starts here; keep one in the file", err);
        out->preamble = preamble;
        if (read_value(reader, 0, &out->root, err) < 0)
            return -1;
    }
    return -1;
}

static int read_document(const struct config_source *source, struct config_document *out,
                         struct error *err)
{
    AUTO(reader_free)
    struct reader reader = { .input = { source->text, strlen(source->text), source->label, true },
                             .arena = source->arena,
                             .anchors = json_object() };
    if (syntax_start(&reader.parser, source->text, reader.input.len, source->label, err) < 0)
        return -1;
    *out = (struct config_document){ .root = config_value_new(source->arena, CONFIG_MAP) };
    out->root->is_shared = true;
    return read_stream(&reader, out, err);
}

/* `written` has the anchors so far. An anchored value is written where it first appears, which is
 * at an alias if a parameter has taken its own place. */
static bool write_value(struct emitter *emitter, json_t *written, const struct config_value *value)
{
    yaml_event_t *event = &emitter->event;
    yaml_char_t *anchor = (yaml_char_t *)value->anchor;
    yaml_char_t *tag = (yaml_char_t *)value->tag;
    if (anchor && json_object_get(written, value->anchor))
        return emit_event(emitter, yaml_alias_event_initialize(event, anchor));
    if (anchor)
        json_object_set_new(written, value->anchor, json_true());
    if (value->kind == CONFIG_SCALAR)
        return emit_event(emitter,
                          yaml_scalar_event_initialize(
                              event, anchor, tag, (yaml_char_t *)value->text, (int)value->len, !tag,
                              !tag, emit_choose_style(value->text, !value->is_quoted)));

    bool is_map = value->kind == CONFIG_MAP;
    bool ok =
        emit_event(emitter, is_map ? yaml_mapping_start_event_initialize(event, anchor, tag, !tag,
                                                                         YAML_BLOCK_MAPPING_STYLE)
                                   : yaml_sequence_start_event_initialize(
                                         event, anchor, tag, !tag, YAML_BLOCK_SEQUENCE_STYLE));
    for (const struct config_member *member = value->first; member && ok; member = member->next)
        ok = (!member->key || write_value(emitter, written, member->key)) &&
             write_value(emitter, written, member->value);
    return ok && emit_event(emitter, is_map ? yaml_mapping_end_event_initialize(event)
                                            : yaml_sequence_end_event_initialize(event));
}

static bool write_root(struct emitter *emitter, const void *root)
{
    AUTO_JSON json_t *written = json_object();
    return write_value(emitter, written, root);
}

static bool write_document(const struct config_document *document, struct buf *out)
{
    buf_adds(out, document->preamble ? document->preamble : "");
    return emit_document(write_root, document->root, CONFIG_MAX_WRITTEN_BYTES, out);
}

/* A word needs no quotes unless some version of YAML gives it a meaning. */
static struct config_value *new_text(struct arena *arena, const char *text)
{
    struct config_value *value = config_value_new_text(arena, text, strlen(text));
    struct node resolved = { .text = text, .plain = true };
    scalar_resolve(&resolved);
    bool meaning;
    value->is_quoted = !isalpha((unsigned char)*text) || text[strspn(text, WORD)] ||
                       value->len == 1 || resolved.kind != NODE_TEXT ||
                       scalar_is_old_bool(&resolved, &meaning);
    return value;
}

static struct config_value *new_scalar(struct arena *arena, const json_t *value)
{
    return json_is_string(value) ? new_text(arena, json_string_value(value))
                                 : config_value_new_literal(arena, value);
}

const struct config_format config_yaml = {
    .read = read_document,
    .write = write_document,
    .new_key = new_text,
    .new_scalar = new_scalar,
    .has_null = true,
};
