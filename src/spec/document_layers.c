#include "spec/document_layers.h"

#include <string.h>

#include "spec/inline_spec.h"
#include "spec/katib/katib.h"
#include "spec/keys.h"
#include "spec/keys/finish.h"
#include "spec/overlay.h"
#include "spec/set_option.h"
#include "yaml/document.h"
#include "yaml/expect.h"

#define PROFILE_ORIGIN "profile "

static int parse(struct arena *arena, const struct document_input *input, struct node **out,
                 struct error *err)
{
    if (input->len > SPEC_MAX_BYTES)
        return error_set(err, ERR_INVALID,
                         "%s: larger than the limit of %ld MiB; keep data in files of its own",
                         input->origin, SPEC_MAX_BYTES / MIB);
    return document_parse(arena, input, out, err);
}

int document_layers_check_profile(const struct spec *spec, const struct node *map,
                                  struct error *err)
{
    if (map->kind != NODE_MAP && map->kind != NODE_NULL)
        return expected(err, map, "a map of keys, such as {image: pytorch/pytorch}");
    return keys_check_names(
        map, spec->capabilities.cluster_keys ? LAYER_CLUSTER_PROFILE : LAYER_LOCAL_PROFILE, err);
}

bool document_layers_is_from_profile(const struct spec *spec, const struct node *node)
{
    for (const struct node *child = node->first; child; child = child->next)
        if (!document_layers_is_from_profile(spec, child))
            return false;
    const char *name = text_after(node->location.origin, PROFILE_ORIGIN);
    return name && text_equal(name, spec->profile);
}

static int load_profile(struct spec *spec, const char *text, struct node **out, struct error *err)
{
    AUTO_FREE char *origin = xasprintf(PROFILE_ORIGIN "%s", spec->profile);
    const struct document_input input = {
        .text = text ? text : "",
        .len = text ? strlen(text) : 0,
        .origin = arena_strdup(&spec->arena, origin),
    };
    struct node *root;
    if (parse(&spec->arena, &input, &root, err) < 0 ||
        document_layers_check_profile(spec, root, err) < 0)
        return -1;
    root->kind = NODE_MAP;
    *out = root;
    return 0;
}

int document_layers_load_profile(struct spec *spec, const char *text, struct error *err)
{
    struct node *root;
    if (load_profile(spec, text, &root, err) < 0)
        return -1;
    spec->document = root;
    return 0;
}

static int load_file(struct spec *spec, const struct spec_input *input, struct node **out,
                     struct error *err)
{
    const struct document_input text = {
        .text = input->text,
        .len = input->text_len,
        .origin = arena_strdup(&spec->arena, input->label),
        .has_lines = !text_equal(input->label, INLINE_LABEL),
    };
    struct node *root;
    if (parse(&spec->arena, &text, &root, err) < 0)
        return -1;
    if (root->kind == NODE_NULL)
        return node_error(err, root, "the file is empty; start with `command: python3 train.py`");
    if (root->kind != NODE_MAP)
        return expected(err, root, "a map of keys, such as `command: python3 train.py`");
    *out = root;
    return 0;
}

/* A misspelled key should show now, not on the day that its entry is first used. */
static int check_entries(const struct node *entries, struct error *err)
{
    if (entries->kind != NODE_MAP && entries->kind != NODE_NULL)
        return expected(err, entries, "a map of profiles, such as {kube: {parallel: 16}}");
    for (const struct node *entry = entries->first; entry; entry = entry->next) {
        if (entry->kind != NODE_MAP && entry->kind != NODE_NULL)
            return expected(err, entry, "a map of keys for that profile, such as {parallel: 16}");
        if (keys_check_names(entry, LAYER_OVERRIDE, err) < 0)
            return -1;
    }
    return 0;
}

/* `parallel` and `autoscale` exclude each other, so the one that a later layer sets wins. Returns
 * the key that is overridden after this layer. NULL keeps both, which is an error later. */
static const char *overridden_after(const char *overridden, bool sets_parallel, bool sets_autoscale)
{
    if (sets_parallel == sets_autoscale)
        return sets_parallel ? NULL : overridden;
    return sets_parallel ? "autoscale" : "parallel";
}

/* Returns the key that a value stands for if it is written without its map, or NULL. */
static const char *find_implied_key(const struct node *node)
{
    const struct key *key = keys_find(node->key);
    if (key && key->type == &type_finish)
        return node->kind != NODE_MAP && node->kind != NODE_NULL ? "command" : NULL;
    return key && key->type == &type_section && key->choices && node->kind == NODE_TEXT ? "type"
                                                                                        : NULL;
}

/* Turns `early_terminate: auto` into {type: auto}, and a command of `finish` into {command: ...},
 * so that a later layer can add keys to them. */
static void expand_short_sections(struct arena *arena, struct node *root)
{
    for (struct node *node = root->first; node; node = node->next) {
        const char *implied = find_implied_key(node);
        if (!implied)
            continue;
        struct node *value = node;
        node = node_new(arena, NODE_MAP, value->location);
        node->key = value->key;
        node->key_location = value->key_location;
        node_replace(value, node);
        value->key = implied;
        value->key_location = value->location;
        node_append(node, value);
    }
}

static void apply_layer(struct spec *spec, struct node *root, struct node *layer,
                        const char **overridden)
{
    *overridden =
        overridden_after(*overridden, node_find(layer, "parallel"), node_find(layer, "autoscale"));
    overlay_apply(root, layer);
    expand_short_sections(&spec->arena, root);
}

/* `metrics` and `metric.name` exclude each other too, so setting one removes the other. */
static void drop_earlier_objectives(struct node *root, const char *setting)
{
    static const char *const single[] = { "name", "goal", "line" };
    if (!node_find(root, "metrics") || !node_find(root, "metric.name"))
        return;
    if (text_after(setting, "metric.name=") || text_after(setting, "metric="))
        node_replace(node_member(root, "metrics"), NULL);
    for (size_t i = 0; text_after(setting, "metrics=") && i < ARRAY_LEN(single); i++) {
        struct node *member = node_member(node_member(root, "metric"), single[i]);
        if (member)
            node_replace(member, NULL);
    }
}

static int apply_settings(struct spec *spec, struct node *root, const struct strlist *settings,
                          const char **overridden, struct error *err)
{
    for (size_t i = 0; settings && i < settings->len; i++) {
        const char *setting = settings->items[i];
        if (set_option_apply(&spec->arena, root, setting, err) < 0)
            return -1;
        expand_short_sections(&spec->arena, root);
        drop_earlier_objectives(root, setting);
        *overridden = overridden_after(*overridden, text_after(setting, "parallel="),
                                       text_after(setting, "autoscale"));
    }
    return 0;
}

static void drop_overridden(struct spec *spec, struct node *root, const char *overridden)
{
    const struct node *parallel = node_find(root, "parallel");
    if (!overridden || !parallel || !node_find(root, "autoscale"))
        return;
    if (text_equal(overridden, "autoscale") && parallel->location.line == 0)
        node_warn(&spec->warnings, parallel,
                  "turns `autoscale` off; to bound it instead, use --set autoscale.max=N");
    node_replace(node_member(root, overridden), NULL);
}

int document_layers_load(struct spec *spec, const struct spec_input *input, struct error *err)
{
    struct node *root;
    struct node *file;
    if (load_profile(spec, input->profile.text, &root, err) < 0 ||
        load_file(spec, input, &file, err) < 0)
        return -1;
    const struct node *namespace = node_find(root, "namespace");
    const struct katib_input katib = { file, namespace ? namespace->text : NULL, &spec->arena,
                                       &spec->warnings };
    bool is_katib = katib_recognizes(file);
    if ((is_katib && katib_translate(&katib, &file, err) < 0) ||
        keys_check_scopes(file, LAYER_FILE, err) < 0)
        return -1;
    struct node *entries = node_member(file, "profiles");
    if (entries && check_entries(entries, err) < 0)
        return -1;
    if (entries)
        node_replace(entries, NULL);

    root->location = file->location;
    const char *overridden = NULL;
    apply_layer(spec, root, file, &overridden);
    struct node *entry = node_member(entries, spec->profile);
    if (entry)
        apply_layer(spec, root, entry, &overridden);
    if (apply_settings(spec, root, input->settings, &overridden, err) < 0)
        return -1;
    drop_overridden(spec, root, overridden);
    if (is_katib)
        katib_warn_of_differences(&katib, root, spec->capabilities.containers);
    spec->document = root;
    return 0;
}
