#include "spec/set_option.h"

#include <string.h>

#include "base/text.h"
#include "spec/keys.h"
#include "spec/keys/pod_override.h"
#include "spec/overlay.h"
#include "yaml/document.h"
#include "yaml/scalar.h"

#define ORIGIN "--set"

/* Options such as --method are settings too, so the user may not have typed --set. */
static const struct location set_location = { .origin = "command-line option" };

int set_option_parse_value(struct arena *arena, const char *origin, const char *text,
                           bool wants_text, struct node **out, struct error *err)
{
    bool quoted = *text == '"' || *text == '\'';
    struct document_input input = { text, strlen(text), arena_strdup(arena, origin), false };
    if (!wants_text && (*text == '[' || *text == '{'))
        return document_parse(arena, &input, out, err);

    /* A command such as "my program" --flag opens with a quote too, and is not YAML. */
    struct error not_yaml;
    if (quoted && document_parse(arena, &input, out, &not_yaml) == 0 && (*out)->text)
        return 0;
    struct node *scalar = node_new(arena, NODE_TEXT, set_location);
    scalar->text = arena_strdup(arena, text);
    scalar->plain = true;
    if (*text)
        scalar_resolve(scalar);
    *out = scalar;
    return 0;
}

static void move_to_set_location(struct node *node)
{
    node->location = node->key_location = set_location;
    for (struct node *child = node->first; child; child = child->next)
        move_to_set_location(child);
}

static struct node *wrap(struct arena *arena, const char *key, struct node *value)
{
    struct node *map = node_new(arena, NODE_MAP, set_location);
    value->key = key;
    node_append(map, value);
    return map;
}

static bool is_parameter_key(const char *key)
{
    return distribution_find_option(key) || text_equal(key, "distribution") ||
           text_equal(key, "parameters") || text_equal(key, "when");
}

/* How much of `path` is a parameter's name: the longest in `names` that fits, or a new one. */
static size_t name_len(const struct node *names, const char *path)
{
    size_t longest = 0;
    const struct node *first = names && names->kind == NODE_MAP ? names->first : NULL;
    for (const struct node *name = first; name; name = name->next) {
        const char *rest = text_after(path, name->key);
        if (!rest || (*rest && *rest != '.'))
            continue;
        if (!*rest || !strchr(rest + 1, '.') || node_member(name, "parameters") ||
            text_after(rest, ".when."))
            longest = MAX(longest, strlen(name->key));
    }
    if (longest > 0)
        return longest;
    const char *nested = strstr(path, ".parameters.");
    if (nested)
        return (size_t)(nested - path);
    const char *dot = strrchr(path, '.');
    return dot && is_parameter_key(dot + 1) ? (size_t)(dot - path) : strlen(path);
}

/* In such a map a key may hold dots, as example.com/fpga does, and nothing is nested. */
static bool has_kubernetes_names(const char *key)
{
    return text_equal(key, "limits") || pod_is_map_of_text(key);
}

/* Makes the maps that lead along `path` to `value`. `existing` is what they will be merged into. */
static struct node *nest(struct arena *arena, const struct node *existing, enum overlay_level level,
                         const char *path, struct node *value)
{
    const struct node *members =
        level == OVERLAY_PARAMETER ? node_member(existing, "parameters") : NULL;
    AUTO_FREE char *first = xstrndup(path, strcspn(path, "."));
    if (members && !text_equal(first, "parameters") && !text_equal(first, "when"))
        return wrap(arena, "parameters",
                    nest(arena, members, OVERLAY_PARAMETER_NAMES, path, value));

    size_t len = level == OVERLAY_PARAMETER_NAMES ? name_len(existing, path) : strcspn(path, ".");
    const char *key = arena_strndup(arena, path, len);
    bool has_dotted_names = level == OVERLAY_TOP
                                ? text_equal(key, "repeats")
                                : level == OVERLAY_OTHER && has_kubernetes_names(key);
    if (path[len] && has_dotted_names)
        value = wrap(arena, arena_strdup(arena, path + len + 1), value);
    else if (path[len])
        value = nest(arena, node_member(existing, key), overlay_level_below(level, key),
                     path + len + 1, value);
    else if (level == OVERLAY_PARAMETER_NAMES && value->kind != NODE_MAP &&
             value->kind != NODE_NULL)
        value = wrap(arena, value->kind == NODE_LIST ? "values" : "value", value);
    return wrap(arena, key, value);
}

static bool is_path(const char *path)
{
    size_t parts = 1;
    for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.'))
        parts++;
    AUTO_FREE char *framed = xasprintf(".%s.", path);
    return parts <= DOCUMENT_MAX_DEPTH && !strstr(framed, "..");
}

int set_option_apply(struct arena *arena, struct node *root, const char *setting, struct error *err)
{
    size_t path_len = strcspn(setting, "=");
    AUTO_FREE char *path = xstrndup(setting, path_len);
    if (!setting[path_len] || !is_path(path))
        return error_set(err, ERR_INVALID,
                         ORIGIN " %.200s: expected KEY=VALUE, such as resources.gpu=1", path);
    if (!text_is_utf8(setting, strlen(setting)))
        return error_set(err, ERR_INVALID, ORIGIN " %.200s: not valid UTF-8; retype it", path);

    const struct key *key = keys_find(path);
    bool wants_text = (key && key->type && key->type->is_text) || text_after(path, "env.");
    AUTO_FREE char *origin = xasprintf(ORIGIN " %s", path);
    struct node *value;
    if (set_option_parse_value(arena, origin, setting + path_len + 1, wants_text, &value, err) < 0)
        return -1;
    move_to_set_location(value);
    struct node *patch = nest(arena, root, OVERLAY_TOP, path, value);
    if (keys_check_scopes(patch, LAYER_OVERRIDE, err) < 0)
        return -1;
    overlay_apply(root, patch);
    return 0;
}
