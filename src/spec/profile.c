#include "spec/profile.h"

#include <string.h>

#include "spec/keys.h"
#include "yaml/document.h"
#include "yaml/emit.h"
#include "yaml/expect.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* A key that lost its indentation would otherwise be taken for a profile's name, and silently go
 * missing. */
static bool is_misplaced_key(const char *name)
{
    const struct key *key = keys_find(name);
    return key && keys_has_effect(key);
}

static int parse(const struct profile_file *file, struct arena *arena, struct node **out,
                 struct error *err)
{
    const struct document_input input = { file->text, file->len, file->label, true };
    struct node *root;
    if (document_parse(arena, &input, &root, err) < 0)
        return -1;
    if (root->kind != NODE_MAP && root->kind != NODE_NULL)
        return expected(err, root, "a map of profiles, such as `gpu: {namespace: research}`");
    for (const struct node *member = root->first; member; member = member->next)
        if (is_misplaced_key(member->key))
            return node_key_error(err, member,
                                  "this is a key, where a profile's name should be; indent it "
                                  "under a name, such as `kube:`");
    *out = root;
    return 0;
}

static void add_names(const struct profile_file *file, const struct node *root,
                      struct strlist *names)
{
    strlist_add_all(names, &file->built_in);
    for (const struct node *member = root->first; member; member = member->next)
        if (!strlist_has(&file->built_in, member->key) &&
            !text_after(member->key, KEYS_IGNORED_PREFIX))
            strlist_add(names, member->key);
}

int profile_list(const struct profile_file *file, struct strlist *names, struct error *err)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct node *root;
    if (parse(file, &arena, &root, err) < 0)
        return -1;
    add_names(file, root, names);
    return 0;
}

/* Returns whether the profile `name` may need this line, given whether it needed the line before.
 * Lines can be dropped only from one that clearly opens another profile and has no anchor. */
static bool is_needed(const char *line, const char *name, bool before)
{
    if (strspn(line, " \t\r\n#") > 0)
        return before;
    AUTO_FREE char *key = xstrndup(line, strspn(line, NAME_CHARACTERS));
    const char *value = text_after(line + strlen(key), ":");
    bool opens_map = *key && value && strspn(value + strspn(value, " "), "{#\r\n") > 0;
    return !opens_map || text_equal(key, name) || is_misplaced_key(key) ||
           text_after(key, KEYS_IGNORED_PREFIX);
}

/* Parses the file with the other profiles' lines left blank. */
static int parse_without_others(const struct profile_file *file, const char *name,
                                struct arena *arena, struct node **out, struct error *err)
{
    AUTO(buf_free) struct buf text = { 0 };
    bool needed = true;
    for (size_t at = 0, len; at < file->len; at += len) {
        const char *end = memchr(file->text + at, '\n', file->len - at);
        len = end ? (size_t)(end - file->text) + 1 - at : file->len - at;
        AUTO_FREE char *line = xstrndup(file->text + at, len);
        needed = is_needed(line, name, needed);
        buf_add(&text, needed ? file->text + at : "\n", needed ? len : 1);
    }
    return parse(&(struct profile_file){ file->label, buf_str(&text), .len = text.len }, arena, out,
                 err);
}

static int unknown_profile(const struct profile_file *file, const struct node *root,
                           const char *name, struct error *err)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = name };
    add_names(file, root, &names);
    for (size_t i = 0; i < names.len; i++)
        alternatives_offer(&known, names.items[i]);
    return error_set(err, ERR_INVALID, "there is no profile \"%.64s\" in %s; %s", name,
                     root->location.origin, alternatives_remedy(&known));
}

/* Gives NULL for a built-in profile that the file lacks. */
static int find(const struct profile_file *file, const char *name, struct arena *arena,
                struct node **out, struct error *err)
{
    struct node *root;
    struct error unused;
    bool whole = parse(file, arena, &root, err) == 0;
    if (!whole && parse_without_others(file, name, arena, &root, &unused) < 0)
        return -1;
    struct node *profile = text_after(name, KEYS_IGNORED_PREFIX) ? NULL : node_member(root, name);
    if (!profile && !strlist_has(&file->built_in, name))
        return whole ? unknown_profile(file, root, name, err) : -1;
    *out = profile;
    return 0;
}

static int check(const struct node *profile, struct capabilities capabilities, struct error *err)
{
    size_t len = strlen(profile->key);
    if (len == 0 || len > SPEC_MAX_NAME || strspn(profile->key, NAME_CHARACTERS) != len)
        return node_key_error(err, profile,
                              "not a profile's name; use at most %d letters, digits, -, _ and dots",
                              SPEC_MAX_NAME);
    return spec_check_profile(profile, capabilities, err);
}

static int add_text(struct node *profile, struct buf *out, struct error *err)
{
    for (struct node *member = profile->first, *next; member; member = next) {
        next = member->next;
        if (text_after(member->key, KEYS_IGNORED_PREFIX))
            node_replace(member, NULL);
    }
    if (profile->len > 0 && !emit_yaml(profile, SPEC_MAX_BYTES, out))
        return node_key_error(err, profile,
                              "with aliases expanded, it is over the limit of %ld MiB; shorten it",
                              SPEC_MAX_BYTES / MIB);
    return 0;
}

int profile_extract(const struct profile_file *file, const char *name,
                    struct capabilities capabilities, struct arena *arena, struct spec_profile *out,
                    struct error *err)
{
    AUTO(arena_free) struct arena nodes = { 0 };
    AUTO(buf_free) struct buf text = { 0 };
    struct node *profile = NULL;
    if (find(file, name, &nodes, &profile, err) < 0)
        return -1;
    if (profile && (check(profile, capabilities, err) < 0 || add_text(profile, &text, err) < 0))
        return -1;
    *out = (struct spec_profile){ arena_strdup(arena, name), arena_strdup(arena, buf_str(&text)),
                                  capabilities };
    return 0;
}

/* A key that takes text takes a number of any size, which JSON would not. */
static void make_huge_numbers_text(struct node *node)
{
    if (node->kind == NODE_HUGE)
        node->kind = NODE_TEXT;
    for (struct node *child = node->first; child; child = child->next)
        make_huge_numbers_text(child);
}

int profile_to_json(struct spec_profile profile, json_t **out, struct error *err)
{
    const char *text = *profile.text ? profile.text : "{}";
    const struct document_input input = { text, strlen(text), profile.name, false };
    AUTO(arena_free) struct arena arena = { 0 };
    AUTO(strlist_free) struct strlist no_warnings = { 0 };
    struct node *root;
    if (document_parse(&arena, &input, &root, err) < 0)
        return -1;
    make_huge_numbers_text(root);
    return expect_json(root, &no_warnings, out, err);
}
