#include "spec/keys/volume.h"

#include <string.h>

#include "spec/keys/kubernetes_names.h"
#include "yaml/expect.h"

#define LOWER_AND_DIGITS "abcdefghijklmnopqrstuvwxyz0123456789"
#define NAME_CHARACTERS LOWER_AND_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
#define STATE_ALONE_BYTES (2 * GIB)
#define EXAMPLE "{mount: /mnt/data, claim: data, local: ./data}"

static int check_member(const struct node *member, struct error *err)
{
    static const char *const names[] = { "mount", "claim", "nfs", "local" };
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = member->key };
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        if (text_equal(names[i], member->key))
            return 0;
        alternatives_offer(&known, names[i]);
    }
    return node_key_error(err, member, "unknown key; %s", alternatives_remedy(&known));
}

static int check_keys(const struct node *volumes, struct error *err)
{
    if (volumes->kind != NODE_MAP)
        return expected(err, volumes, "a map, such as {data: " EXAMPLE "}");
    for (const struct node *volume = volumes->first; volume; volume = volume->next) {
        size_t len = strlen(volume->key);
        if (len == 0 || len > SPEC_MAX_NAME || strspn(volume->key, NAME_CHARACTERS) != len)
            return node_key_error(err, volume,
                                  "not a volume's name; use at most %d letters, digits, - and _",
                                  SPEC_MAX_NAME);
        if (volume->kind != NODE_MAP && volume->kind != NODE_NULL)
            return expected(err, volume, "a map, such as " EXAMPLE);
        for (const struct node *member = volume->first; member; member = member->next)
            if (check_member(member, err) < 0)
                return -1;
    }
    return 0;
}

static int expect_path(const struct node *node, const char **out, struct error *err)
{
    if (!node->text || !*node->text)
        return expected(err, node, "a path");
    if (*node->text == '~' || *node->text == '$' || strstr(node->text, "${"))
        return node_error(
            err, node, "~, variables and placeholders are not filled in here; write the path out");
    *out = node->text;
    return 0;
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && (*rest == '\0' || *rest == '/');
}

static int read_mount(struct spec *spec, const struct node *node, struct spec_volume *volume,
                      struct error *err)
{
    const char *path;
    if (expect_path(node, &path, err) < 0)
        return -1;
    size_t len = strlen(path);
    const char *mount = arena_strndup(&spec->arena, path, len - (path[len - 1] == '/'));
    AUTO_FREE char *framed = xasprintf("%s/", mount);
    if (*path != '/' || strstr(framed, "//") || strstr(framed, "/./") || strstr(framed, "/../"))
        return expected(err, node, "an absolute path with no \".\" or \"..\", such as /mnt/data");
    if (!*mount || is_within(mount, "/dev/shm") || is_within(mount, "/drover"))
        return node_error(err, node,
                          "a pod needs %.64s for itself; choose a path such as /mnt/data", path);
    for (size_t i = 0; i < spec->volume_count; i++)
        if (text_equal(spec->volumes[i].mount, mount))
            return node_error(err, node,
                              "the volume %s is mounted there too; give each its own path",
                              spec->volumes[i].name);
    volume->mount = mount;
    return 0;
}

static int read_export(struct spec *spec, const struct node *node, struct spec_volume *volume,
                       struct error *err)
{
    const char *text = node->text ? node->text : "";
    size_t brackets = *text == '[';
    const char *host = text + brackets;
    size_t host_len = strspn(host, brackets ? NAME_CHARACTERS ".:" : NAME_CHARACTERS ".");
    const char *path = text_after(host + host_len, brackets ? "]:" : ":");
    if (host_len == 0 || !path || path[0] != '/' || path[1] == '/')
        return expected(err, node, "HOST:/PATH, such as 10.0.0.2:/exports/data");
    volume->nfs_server = arena_strndup(&spec->arena, host, host_len);
    volume->nfs_path = path;
    return 0;
}

static int read_volume(struct spec *spec, const struct node *node, struct spec_volume *volume,
                       struct error *err)
{
    const struct node *mount = node_find(node, "mount");
    const struct node *claim = node_find(node, "claim");
    const struct node *nfs = node_find(node, "nfs");
    const struct node *local = node_find(node, "local");
    if ((mount && read_mount(spec, mount, volume, err) < 0) ||
        (claim && kubernetes_names_expect_object(claim, &volume->claim, err) < 0) ||
        (nfs && read_export(spec, nfs, volume, err) < 0))
        return -1;
    return local ? expect_path(local, &volume->local, err) : 0;
}

/* What a volume still needs before a pod can mount it, or NULL. */
static const char *missing_for_mount(const struct spec_volume *volume)
{
    if (!volume->mount)
        return "`mount`, its path in the pod";
    return volume->claim || volume->nfs_server ? NULL
                                               : "`claim` or `nfs`, to say where the data is";
}

static const char *default_mount(struct spec *spec, const char *name)
{
    AUTO_FREE char *path = xasprintf("/drover/volumes/%s", name);
    return arena_strdup(&spec->arena, path);
}

static int read_volumes(const struct value_input *input, struct error *err)
{
    struct spec *spec = input->spec;
    spec->volumes = arena_alloc(&spec->arena, input->node->len * sizeof(*spec->volumes));
    for (const struct node *node = input->node->first; node; node = node->next) {
        if (node->kind == NODE_NULL)
            continue;
        struct spec_volume volume = { .name = node->key };
        if (read_volume(spec, node, &volume, err) < 0)
            return -1;
        if (spec->is_profile_only &&
            !volume.mount) /* `drover setup` and `drover volume` work without one */
            volume.mount = default_mount(spec, volume.name);
        const char *missing = spec->capabilities.containers ? missing_for_mount(&volume) : NULL;
        if (missing && !spec->is_profile_only)
            return node_key_error(err, node, "cannot be mounted on a cluster; add %s", missing);
        if (!missing)
            spec->volumes[spec->volume_count++] = volume;
    }
    return 0;
}

const struct spec_volume *volume_named(const struct spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->volume_count; i++)
        if (text_equal(spec->volumes[i].name, name))
            return &spec->volumes[i];
    return NULL;
}

/* `spelling` is how the file refers to it. */
static int find_usable(const struct spec *spec, const struct node *node, const char *name,
                       const char *spelling, const struct spec_volume **out, struct error *err)
{
    const struct spec_volume *volume = volume_named(spec, name);
    if (volume && !spec->capabilities.containers && !volume->local)
        return node_error(err, node, "%s has no path on this machine; set volumes.%s.local",
                          spelling, name);
    if (volume) {
        *out = volume;
        return 0;
    }
    AUTO(alternatives_free) struct alternatives known = { .suggestion.typed = name };
    for (size_t i = 0; i < spec->volume_count; i++)
        alternatives_offer(&known, spec->volumes[i].name);
    return node_error(err, node, "%s names no volume; %s", spelling,
                      spec->volume_count > 0 ? alternatives_remedy(&known) : "add it to `volumes`");
}

int volume_find(const struct spec *spec, const struct node *node, const char *name,
                const struct spec_volume **out, struct error *err)
{
    AUTO_FREE char *spelling = xasprintf("${volume.%.64s}", name);
    return find_usable(spec, node, name, spelling, out, err);
}

static int read_storage_volume(const struct value_input *input, struct error *err)
{
    struct spec *spec = input->spec;
    const char *name;
    if (expect_text(input->node, &name, err) < 0)
        return -1;
    if (!node_find(spec->document, "storage.size"))
        spec->cluster.storage_bytes = STATE_ALONE_BYTES;
    AUTO_FREE char *spelling = xasprintf("\"%.64s\"", name);
    if (find_usable(spec, input->node, name, spelling, input->field, err) < 0)
        return spec->is_profile_only ? 0 : -1;
    return 0;
}

static int read_storage_path(const struct value_input *input, struct error *err)
{
    struct spec *spec = input->spec;
    const char *path;
    if (expect_path(input->node, &path, err) < 0)
        return -1;
    AUTO_FREE char *framed = xasprintf("/%s/", path);
    if (*path == '/' || strstr(framed, "/../"))
        return expected(err, input->node,
                        "a path from the top of the volume with no \"..\", such as team/runs");
    if (!spec->is_profile_only && !node_find(spec->document, "storage.volume"))
        node_warn(&spec->warnings, input->node, "has no effect without `storage.volume`");
    size_t len = strlen(path);
    spec->storage.path = arena_strndup(&spec->arena, path, len - (path[len - 1] == '/'));
    return 0;
}

char *volume_run_folder(const struct spec *spec, const char *run_name, const char *run_id)
{
    return xasprintf("%s/%s-%.8s", spec->storage.path, run_name, run_id);
}

const struct value_type type_storage_volume = { "name", TEXT_SCHEMA, .is_text = true,
                                                .in_second_pass = true,
                                                .read = read_storage_volume };
const struct value_type type_storage_path = { "path", TEXT_SCHEMA, .is_text = true,
                                              .read = read_storage_path };

const struct value_type type_volumes = {
    "map",
    MAP_SCHEMA(KEYS_SCHEMA("\"mount\": " TEXT_SCHEMA ", \"claim\": " TEXT_SCHEMA
                           ", \"nfs\": " TEXT_SCHEMA ", \"local\": " TEXT_SCHEMA)),
    .read = read_volumes,
    .check_keys = check_keys,
};
