/* The input is a configuration file, which is tried in each format, and after a NUL a JSON object
 * of parameters. */
#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "spec/config/merge.h"
#include "yaml/scalar.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libyaml quotes plain text that cannot stand in its new place, which must not change its type. */
static void check_same_yaml(const struct config_value *a, const struct config_value *b)
{
    assert(a->kind == b->kind && a->count == b->count && text_equal(a->tag, b->tag));
    if (a->kind == CONFIG_SCALAR) {
        struct node resolved = { .text = a->text };
        scalar_resolve(&resolved);
        assert(a->len == b->len && memcmp(a->text, b->text, a->len) == 0);
        assert(a->is_quoted == b->is_quoted ||
               (b->is_quoted && (a->tag || resolved.kind == NODE_TEXT)));
    }
    for (const struct config_member *x = a->first, *y = b->first; x; x = x->next, y = y->next) {
        if (x->key)
            check_same_yaml(x->key, y->key);
        check_same_yaml(x->value, y->value);
    }
}

/* What is written must be read again as the same, unless it has grown past a limit. */
static void check_written(const struct config_format *format,
                          const struct config_document *document, bool was_merged)
{
    AUTO(arena_free) struct arena arena = { 0 };
    AUTO(buf_free) struct buf first = { 0 };
    AUTO(buf_free) struct buf second = { 0 };
    struct config_document again = { 0 };
    struct error err;
    if (!format->write(document, &first))
        return;
    if (format->read(&(struct config_source){ &arena, "file", buf_str(&first) }, &again, &err) < 0)
        assert(was_merged && strstr(err.message, " too "));
    else if (format == &config_yaml)
        check_same_yaml(document->root, again.root);
    else if (format->write(&again, &second))
        assert(text_equal(buf_str(&first), buf_str(&second)));
}

static void exercise(const struct config_format *format, const char *text, json_t *params)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct config_document document = { 0 };
    struct error err;
    if (format->read(&(struct config_source){ &arena, "file", text }, &document, &err) < 0) {
        assert(err.kind == ERR_INVALID);
        return;
    }
    if (document.root->kind != CONFIG_MAP)
        return;
    check_written(format, &document, false);
    struct config_merge merge = { &arena, format, .root = document.root };
    const char *name;
    json_t *value;
    json_object_foreach (params, name, value)
        if (config_merge_put(&merge, name, value, &err) < 0)
            return;
    check_written(format, &(struct config_document){ merge.root, document.preamble }, true);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, strnlen((const char *)data, size));
    size_t len = strlen(text);
    if (!text_is_utf8(text, len))
        return 0;
    AUTO_JSON json_t *params =
        len < size ? json_loadb((const char *)data + len + 1, size - len - 1, 0, NULL) : NULL;
    exercise(&config_yaml, text, params);
    exercise(&config_json, text, params);
    exercise(&config_toml, text, params);
    return 0;
}
