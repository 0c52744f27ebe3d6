/* The functions of keys.h that walk a document and look each key up in the table. */
#include "spec/keys.h"

#include <string.h>

#include "spec/sweep/repeats.h"
#include "yaml/expect.h"

enum pass {
    PASS_NAMES,
    PASS_FIRST,
    PASS_SECOND,
};

struct walk {
    enum pass pass;
    enum spec_layer layer;
    struct spec *spec; /* NULL for PASS_NAMES */
};

/* Returns why the key cannot be in this layer, with the remedy, or NULL if it can. */
static const char *why_not(const struct key *key, enum spec_layer layer)
{
    bool in_profile = layer == LAYER_LOCAL_PROFILE || layer == LAYER_CLUSTER_PROFILE;
    if (key->scope == SCOPE_RUN && in_profile)
        return "a profile does not say what to run; move it to the run's file";
    if (key->scope == SCOPE_FILE && layer != LAYER_FILE)
        return "works only at the top of a run's file; move it there, or set the keys themselves";
    if (keys_needs_profile(key) && !in_profile)
        return "only a profile can set this; move it to one, as `drover profile --help` shows";
    if (key->scope == SCOPE_CLUSTER && layer == LAYER_LOCAL_PROFILE)
        return "\"" SPEC_LOCAL "\" is this machine, not a cluster; move it to another profile";
    return NULL;
}

static const char *last_part(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* `prefix` is "" at the top, and "section." inside one. */
static int unknown_key(const struct node *member, const char *prefix, enum spec_layer layer,
                       struct error *err)
{
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = member->key };
    const struct key *elsewhere = NULL;
    for (const struct key *key = keys; key->name; key++) {
        const char *name = last_part(key->name);
        if (text_after(key->name, prefix) != name) {
            if (text_equal(name, member->key) || text_equal(key->name, member->key))
                elsewhere = key;
        } else if (keys_has_effect(key) && !why_not(key, layer)) {
            alternatives_offer(&known, name);
        } else {
            suggestion_offer(&known.suggestion, name);
        }
    }
    if (!elsewhere)
        return node_key_error(err, member, "unknown key; %s", alternatives_remedy(&known));
    const char *name = last_part(elsewhere->name);
    if (name == elsewhere->name)
        return node_key_error(err, member, "unknown key here; move it to the top level");
    return node_key_error(err, member, "unknown key here; write it as %.*s: {%s: ...}",
                          (int)(name - 1 - elsewhere->name), elsewhere->name, name);
}

static int walk_map(struct walk walk, const struct node *map, const char *prefix,
                    struct error *err);

static int walk_section(struct walk walk, const struct key *key, const struct node *node,
                        struct error *err)
{
    if (key->choices && node->kind == NODE_TEXT)
        return 0;
    AUTO_FREE char *example = xasprintf("a map, such as {%s: ...}", last_part(key[1].name));
    AUTO_FREE char *prefix = xasprintf("%s.", key->name);
    return node->kind == NODE_MAP ? walk_map(walk, node, prefix, err)
                                  : expected(err, node, example);
}

static int walk_key(struct walk walk, const struct key *key, const struct node *node,
                    struct error *err)
{
    const struct value_type *type = key->type;
    if (type == &type_section)
        return walk_section(walk, key, node, err);
    if (type && type->check_keys && type->check_keys(node, err) < 0)
        return -1;
    if (walk.pass == PASS_NAMES)
        return 0;
    if (!type)
        return node_key_error(err, node, "not supported by this version; %s", key->help);
    if (!type->read || type->in_second_pass != (walk.pass == PASS_SECOND))
        return 0;
    void *field = key->offset ? (char *)walk.spec + key->offset : NULL;
    return type->read(&(struct value_input){ walk.spec, key, node, field }, err);
}

static int walk_map(struct walk walk, const struct node *map, const char *prefix, struct error *err)
{
    for (const struct node *member = map->first; member; member = member->next) {
        AUTO_FREE char *name = xasprintf("%s%s", prefix, member->key);
        if (text_after(name, KEYS_IGNORED_PREFIX))
            continue;
        const struct key *key = strchr(member->key, '.') ? NULL : keys_find(name);
        if (!key)
            return unknown_key(member, prefix, walk.layer, err);
        if (member->kind != NODE_NULL && walk_key(walk, key, member, err) < 0)
            return -1;
    }
    return 0;
}

int keys_check_scopes(const struct node *map, enum spec_layer layer, struct error *err)
{
    for (const struct node *member = map->first; member; member = member->next) {
        const struct key *key = keys_find(member->key);
        const char *reason = key ? why_not(key, layer) : NULL;
        if (reason)
            return node_key_error(err, member, "%s", reason);
    }
    return 0;
}

int keys_check_names(const struct node *map, enum spec_layer layer, struct error *err)
{
    if (keys_check_scopes(map, layer, err) < 0)
        return -1;
    return walk_map((struct walk){ PASS_NAMES, layer, NULL }, map, "", err);
}

int keys_read_as(const char *name, const struct node *node, struct spec *spec, struct error *err)
{
    const struct key *key = keys_find(name);
    if (!spec)
        return walk_key((struct walk){ PASS_NAMES, LAYER_FILE, NULL }, key, node, err);
    if (walk_key((struct walk){ PASS_FIRST, LAYER_FILE, spec }, key, node, err) < 0)
        return -1;
    return walk_key((struct walk){ PASS_SECOND, LAYER_FILE, spec }, key, node, err);
}

int keys_read(struct spec *spec, struct error *err)
{
    if (walk_map((struct walk){ PASS_FIRST, LAYER_FILE, spec }, spec->document, "", err) < 0 ||
        repeats_read(spec, err) < 0)
        return -1;
    return walk_map((struct walk){ PASS_SECOND, LAYER_FILE, spec }, spec->document, "", err);
}
