#include "spec/live_keys.h"

#include <string.h>

#include "base/text.h"
#include "spec/flat_keys.h"

static bool is_live(const char *path)
{
    static const char *const live[] = { "run_cap",       "budget",     "timeout",    "retries",
                                        "metric.target", "parameters", "constraint", "try_first" };
    for (size_t i = 0; i < ARRAY_LEN(live); i++) {
        const char *rest = text_after(path, live[i]);
        if (rest && (!*rest || *rest == '.'))
            return true;
    }
    return false;
}

/* Returns a parameter of `space` that `other` lacks or has under another condition, or NULL. */
static const struct parameter *find_unmatched(const struct space *space, const struct space *other)
{
    for (size_t i = 0; i < space->len; i++) {
        const struct parameter *parameter = space->parameters[i];
        const struct parameter *match = space_find(other, parameter->name);
        if (!match || !text_equal(match->name, parameter->name) ||
            match->is_group != parameter->is_group ||
            !node_equal(node_member(match->node, "when"), node_member(parameter->node, "when")))
            return parameter;
    }
    return NULL;
}

char *live_keys_explain_refusal(const struct spec *from, const struct spec *to)
{
    AUTO_JSON json_t *before = flat_keys_of(from->document);
    AUTO_JSON json_t *after = flat_keys_of(to->document);
    AUTO_JSON json_t *changed = flat_keys_compare(before, after);
    const char *path;
    json_t *unused;
    json_object_foreach (changed, path, unused)
        if (!is_live(path))
            return xasprintf("%.200s cannot change", path);
    const struct parameter *parameter = find_unmatched(&to->searched, &from->searched);
    parameter = parameter ? parameter : find_unmatched(&from->searched, &to->searched);
    return parameter ? xasprintf("the parameter %s cannot come, go or get another `when`",
                                 parameter->name)
                     : NULL;
}

static bool differs(const struct spec *from, const struct spec *to, const char *key)
{
    return !node_equal(node_find(from->document, key), node_find(to->document, key));
}

bool live_keys_change_space(const struct spec *from, const struct spec *to)
{
    return differs(from, to, "parameters") || differs(from, to, "constraint");
}

bool live_keys_move_end(const struct spec *from, const struct spec *to)
{
    return live_keys_change_space(from, to) || differs(from, to, "run_cap") ||
           differs(from, to, "budget") || differs(from, to, "metric.target");
}

void live_keys_describe_changes(struct buf *out, const struct spec *from, const struct spec *to)
{
    AUTO_JSON json_t *before = flat_keys_of(from->document);
    AUTO_JSON json_t *after = flat_keys_of(to->document);
    AUTO_JSON json_t *changed = flat_keys_compare(before, after);
    const char *separator = "";
    const char *path;
    json_t *unused;
    json_object_foreach (changed, path, unused) {
        const char *old = json_get_text(before, path);
        const char *new = json_get_text(after, path);
        if (!is_live(path))
            continue;
        buf_addf(out, "%s%s from %s to %s", separator, path, old ? old : "none",
                 new ? new : "none");
        separator = ", ";
    }
}
