#include "client/submit/spec_diff.h"

#include <string.h>

#include "base/text.h"
#include "spec/flat_keys.h"
#include "term/terminal.h"

#define LINE_COLUMNS 79
#define MAX_VALUE_COLUMNS 300
#define CONTEXT_BYTES 40

static bool holds_secret(const struct spec *spec, const char *key, const char *value)
{
    for (size_t i = 0; i < spec->secrets.len; i++) {
        const char *secret = getenv(spec->secrets.items[i]);
        if (text_equal(text_after(key, "env."), spec->secrets.items[i]) ||
            (secret && *secret && strstr(value, secret)))
            return true;
    }
    return false;
}

static const char *mask_secret(const struct spec *from, const struct spec *to, const char *key,
                               const char *value)
{
    return value && (holds_secret(from, key, value) || holds_secret(to, key, value)) ? "(secret)"
                                                                                     : value;
}

/* How much of two long values to leave out, so that their first difference shows. */
static size_t common_prefix_to_skip(const char *from, const char *to)
{
    size_t same = 0;
    while (from && to && from[same] && from[same] == to[same])
        same++;
    size_t skipped = same > MAX_VALUE_COLUMNS / 2 ? same - CONTEXT_BYTES : 0;
    while (skipped > 0 && (from[skipped] & 0xc0) == 0x80)
        skipped--;
    return skipped;
}

static char *format_value(const char *value, size_t skipped, enum style style)
{
    AUTO(buf_free) struct buf whole = { 0 };
    struct buf clipped = { 0 };
    terminal_add(&whole, value ? style : STYLE_DIM, "%s%s", skipped ? "..." : "",
                 value ? value + skipped : "(unset)");
    terminal_add_clipped(&clipped, whole.data, MAX_VALUE_COLUMNS);
    return buf_steal(&clipped);
}

void spec_diff_add_one(struct buf *out, const char *key, const char *from, const char *to)
{
    size_t skipped = common_prefix_to_skip(from, to);
    AUTO_FREE char *old = format_value(from, skipped, STYLE_RED);
    AUTO_FREE char *new = format_value(to, skipped, STYLE_GREEN);
    AUTO_FREE char *both = xasprintf(" %s -> %s", old, new);
    size_t start = out->len;
    terminal_add(out, STYLE_PLAIN, "  %s:", key);
    if (terminal_width(out->data + start) + terminal_width(both) <= LINE_COLUMNS)
        buf_addf(out, "%s\n", both);
    else
        buf_addf(out, "\n    - %s\n    + %s\n", old, new);
}

static bool affects_results(const char *path)
{
    static const char *const paths[] = {
        "command",  "script",   "program",        "prepare",     "resume_args", "env",
        "image",    "build",    "install",        "workdir",     "volumes",     "nodes",
        "launcher", "run_from", "metric.pattern", "metric.file", "metric.step", "config",
    };
    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        const char *rest = text_after(path, paths[i]);
        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

static void add_changes(struct buf *out, const struct spec *from, const struct spec *to, bool all)
{
    AUTO_JSON json_t *before = flat_keys_of(from->document);
    AUTO_JSON json_t *after = flat_keys_of(to->document);
    AUTO_JSON json_t *paths = flat_keys_compare(before, after);
    const char *key;
    json_t *unused;
    json_object_foreach (paths, key, unused)
        if (all || affects_results(key))
            spec_diff_add_one(out, key, mask_secret(from, to, key, json_get_text(before, key)),
                              mask_secret(from, to, key, json_get_text(after, key)));
    if (to->config.path && text_equal(from->config.path, to->config.path) &&
        !text_equal(from->config.text, to->config.text)) {
        terminal_add(out, STYLE_PLAIN, "  %s changed.", to->config.path);
        buf_addc(out, '\n');
    }
}

void spec_diff_add(struct buf *out, const struct spec *from, const struct spec *to)
{
    add_changes(out, from, to, true);
}

void spec_diff_add_affecting_results(struct buf *out, const struct spec *from,
                                     const struct spec *to)
{
    add_changes(out, from, to, false);
}
