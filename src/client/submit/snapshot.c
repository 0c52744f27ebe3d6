#include "client/submit/snapshot.h"

#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/path.h"
#include "base/path_glob_match.h"
#include "base/text.h"
#include "client/pull/pull_record.h"
#include "client/submit/credential_files.h"
#include "home/build_cache.h"
#include "home/home.h"
#include "spec/workload_traits.h"
#include "wire/agent_paths.h"
#include "wire/private_copy_plan.h"

#define FILES_TO_NAME 3

/* The list of linked files is sent to the worker with every task. */
#define MAX_LINKED_FILES 20000

struct snapshot_filter {
    const char *folder;
    struct spec *spec;
    struct strlist left_out; /* absolute: drover's state, and volumes if it is sent */
    struct strlist volumes;  /* absolute: the `local` folders of a local run's volumes */
    struct ignored_files *ignored;
    struct credential_files credentials;
};

/* The folder and the link's own path hold no links, so its target can be followed by its text. */
static bool leads_outside(const struct tree_entry *link)
{
    int depth = 0;
    for (const char *slash = strchr(link->path, '/'); slash; slash = strchr(slash + 1, '/'))
        depth++;
    for (const char *part = link->target; *part && depth >= 0; part += strspn(part, "/")) {
        size_t len = strcspn(part, "/");
        if (len > 2 || strspn(part, ".") < len)
            depth++;
        else if (len == 2)
            depth--;
        part += len;
    }
    return depth < 0 || link->target[0] == '/';
}

static void add_names(struct buf *out, const struct strlist *names)
{
    for (size_t i = 0; i < MIN(names->len, FILES_TO_NAME); i++)
        buf_addf(out, "%s%s", i ? ", " : "", names->items[i]);
    if (names->len > FILES_TO_NAME)
        buf_addf(out, " and %zu more", names->len - FILES_TO_NAME);
}

static void warn_of_links(const struct tree *tree, struct strlist *warnings)
{
    AUTO(strlist_free) struct strlist links = { 0 };
    AUTO(buf_free) struct buf names = { 0 };
    for (size_t i = 0; i < tree->len; i++)
        if (tree->entries[i].target && leads_outside(&tree->entries[i]))
            strlist_add(&links, tree->entries[i].path);
    add_names(&names, &links);
    if (links.len > 0)
        strlist_addf(warnings,
                     "a link that leads out of the folder may lead nowhere on the cluster: %s; "
                     "copy code in, and put data on one of the `volumes`",
                     names.data);
}

/* Makes the user's links into the folder relative, and names those that lead out of it. */
static void make_links_relative(const char *folder, struct tree *tree, struct strlist *outside)
{
    for (size_t i = 0; i < tree->len; i++) {
        struct tree_entry *entry = &tree->entries[i];
        AUTO_FREE char *path = entry->target ? xasprintf("%s/%s", folder, entry->path) : NULL;
        if (!path || text_equal(path, entry->target))
            continue;
        tree_make_links_relative(&(struct tree){ entry, .len = 1 }, folder);
        if (leads_outside(entry))
            strlist_add(outside, entry->path);
    }
}

static void warn_of_linked(const struct private_copy_plan *plan, struct strlist *warnings)
{
    AUTO(strlist_free) struct strlist files = { 0 };
    AUTO(buf_free) struct buf names = { 0 };
    for (size_t i = 0; i < plan->files.len; i++)
        strlist_add(&files, private_copy_plan_path(plan->files.items[i]));
    add_names(&names, &files);
    if (files.len > 0)
        strlist_addf(warnings,
                     "large files are linked, not stored with the code, and the run "
                     "stops if one changes: %s",
                     names.data);
    buf_set_len(&names, 0);
    add_names(&names, &plan->folders);
    if (plan->folders.len > 0)
        strlist_addf(warnings,
                     "each task's folder only links to these, so tasks share what they write "
                     "there, and a walk from above, such as os.walk, skips them: %s",
                     names.data);
}

static enum tree_choice choose_for_upload(struct snapshot_filter *filter,
                                          const struct tree_entry *entry, const char *path)
{
    bool unwanted = text_equal(strrchr(path, '/'), "/.git") ||
                    ignored_files_match(filter->ignored, entry) ||
                    credential_files_exclude(&filter->credentials, entry);
    return unwanted ? TREE_SKIP : TREE_KEEP;
}

static bool is_output(const struct spec *spec, const struct tree_entry *entry)
{
    for (size_t i = 0; i < spec->outputs.len; i++)
        if (glob_match(spec->outputs.items[i], entry->path))
            return true;
    return false;
}

/* True for a folder that `pull` made without a DIR. Pulled results are not code. */
static bool was_pulled(const struct tree_entry *entry, const char *path)
{
    AUTO(pull_record_free) struct pull_record record = { 0 };
    if (entry->kind == TREE_FOLDER && !strchr(entry->path, '/'))
        pull_record_read(path, &record);
    return text_equal(record.run, entry->path);
}

/* A replica publishes nothing, so what it writes to an ignored path must reach the real one. */
static enum tree_choice choose_to_isolate(struct snapshot_filter *filter,
                                          const struct tree_entry *entry, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    bool ignored = ignored_files_match(filter->ignored, entry);
    if (text_equal(name, "__pycache__") || (ignored && is_output(filter->spec, entry)))
        return TREE_SKIP;
    bool shared =
        text_equal(name, ".git") || strlist_has(&filter->volumes, path) ||
        (workload_of(filter->spec->kind)->has_rolling_updates ? ignored : was_pulled(entry, path));
    if (!shared && credential_files_exclude(&filter->credentials, entry))
        return TREE_SKIP;
    return shared ? TREE_AS_LINK : TREE_KEEP;
}

static enum tree_choice choose(void *context, const struct tree_entry *entry)
{
    struct snapshot_filter *filter = context;
    AUTO_FREE char *path = xasprintf("%s/%s", filter->folder, entry->path);
    if (strlist_has(&filter->left_out, path) ||
        text_after(strrchr(path, '/') + 1, AGENT_PATHS_PRIVATE_DIR_PREFIX))
        return TREE_SKIP;
    return filter->spec->capabilities.remote_filesystem ? choose_for_upload(filter, entry, path)
                                                        : choose_to_isolate(filter, entry, path);
}

static int compare_sizes(const void *a, const void *b)
{
    int64_t first = ((const struct tree_entry *)a)->size;
    int64_t second = ((const struct tree_entry *)b)->size;
    return (first < second) - (first > second);
}

int64_t snapshot_bytes(const struct tree *tree)
{
    int64_t total = 0;
    for (size_t i = 0; i < tree->len; i++)
        total += MIN(tree->entries[i].size, INT64_MAX / TREE_MAX_ENTRIES);
    return total;
}

static int check_size(const char *folder, bool is_uploaded, struct tree *tree, struct error *err)
{
    int64_t total = snapshot_bytes(tree);
    if (total <= SNAPSHOT_MAX_BYTES)
        return 0;
    AUTO(buf_free) struct buf text = { 0 };
    if (is_uploaded)
        buf_addf(&text, "%s is sent to the cluster, but it holds ", folder);
    else
        buf_addf(&text, "each replica gets a copy of %s, but it holds ", folder);
    number_add_bytes(&text, total);
    buf_adds(&text, " and the limit is ");
    number_add_bytes(&text, SNAPSHOT_MAX_BYTES);
    buf_addf(&text, "; name data in .droverignore%s. The largest:",
             is_uploaded ? ", and put it on one of the `volumes`" : " to have it linked instead");
    qsort(tree->entries, tree->len, sizeof(struct tree_entry), compare_sizes);
    for (size_t i = 0; i < MIN(tree->len, FILES_TO_NAME); i++) {
        buf_addf(&text, "%s %s (", i ? "," : "", tree->entries[i].path);
        number_add_bytes(&text, tree->entries[i].size);
        buf_addc(&text, ')');
    }
    return error_set(err, ERR_INVALID, "%s", text.data);
}

/* Adds the path's real path and, in case it is a link, the path of the link itself. */
static void add_real_paths(const struct snapshot_filter *filter, const char *path,
                           struct strlist *paths)
{
    AUTO_FREE char *absolute = path_resolve(filter->folder, path);
    char *real = realpath(absolute, NULL);
    if (real)
        strlist_push(paths, real);
    AUTO_FREE char *copy = xstrdup(absolute);
    AUTO_FREE char *parent = realpath(dirname(copy), NULL);
    if (parent)
        strlist_addf(paths, "%s/%s", parent, basename(absolute));
}

/* Others in the namespace can read what is sent, and a home folder holds keys. */
static int refuse_home(const char *folder, struct error *err)
{
    const char *given = getenv("HOME");
    AUTO_FREE char *home = given ? realpath(given, NULL) : NULL;
    AUTO_FREE char *rules = xasprintf("%s/.droverignore", folder);
    if (!text_equal(folder, home) || access(rules, F_OK) == 0)
        return 0;
    return error_set(err, ERR_INVALID,
                     "%s would be sent to the cluster, but it is your home folder, which may hold "
                     "keys; work in a folder of its own, or list what stays in .droverignore",
                     folder);
}

static int snapshot_filter_init(struct snapshot_filter *filter, struct error *err)
{
    const struct spec *spec = filter->spec;
    static const char *const own[] = { HOME_RUNS, HOME_PULLS, HOME_RENDERED, HOME_REMOVED };
    for (size_t i = 0; i < ARRAY_LEN(own); i++) {
        AUTO_FREE char *path = NULL;
        if (home_path(own[i], &path, err) < 0)
            return -1;
        add_real_paths(filter, path, &filter->left_out);
    }
    AUTO_FREE char *cache = build_cache_locate();
    if (cache)
        add_real_paths(filter, cache, &filter->left_out);
    for (size_t i = 0; i < spec->volume_count; i++)
        if (spec->volumes[i].local)
            add_real_paths(filter, spec->volumes[i].local,
                           spec->capabilities.remote_filesystem ? &filter->left_out
                                                                : &filter->volumes);
    if (spec->storage.volume && !spec->capabilities.remote_filesystem) {
        AUTO_FREE char *stored =
            xasprintf("%s/%s", spec->storage.volume->local, spec->storage.path);
        add_real_paths(filter, stored, &filter->left_out);
    }
    ignored_files_open(filter->ignored, filter->folder);
    return 0;
}

static void snapshot_filter_free(struct snapshot_filter *filter)
{
    credential_files_free(&filter->credentials);
    strlist_free(&filter->left_out);
    strlist_free(&filter->volumes);
}
DEFINE_AUTO_STRUCT(struct snapshot_filter, snapshot_filter_free)

static int list_with_links(struct snapshot_filter *filter, struct tree *tree,
                           struct strlist *linked, struct error *err)
{
    AUTO(private_copy_plan_free) struct private_copy_plan plan = { 0 };
    if (private_copy_plan_make(filter->folder, (struct tree_filter){ choose, filter },
                               (struct copy_limits){ PRIVATE_COPY_PLAN_COPIED_BYTES, true }, &plan,
                               err) < 0)
        return -1;
    if (plan.files.len > MAX_LINKED_FILES)
        return error_set(
            err, ERR_INVALID,
            "%s holds over %d large files; move the data into a subfolder, or set isolate: false",
            filter->folder, MAX_LINKED_FILES);
    make_links_relative(filter->folder, &plan.tree, &plan.folders);
    warn_of_linked(&plan, &filter->spec->warnings);
    tree_move(tree, &plan.tree);
    strlist_add_all(linked, &plan.files);
    return 0;
}

int snapshot_list(const char *folder, struct spec *spec, struct ignored_files *ignored,
                  struct tree *tree, struct strlist *linked, struct error *err)
{
    AUTO(snapshot_filter_free)
    struct snapshot_filter filter = { folder, spec, .ignored = ignored,
                                      .credentials = { folder, .secrets = &spec->secrets } };
    strlist_free(linked);
    if ((spec->capabilities.remote_filesystem && refuse_home(folder, err) < 0) ||
        snapshot_filter_init(&filter, err) < 0)
        return -1;
    bool copies_all =
        spec->capabilities.remote_filesystem || workload_of(spec->kind)->has_rolling_updates;
    if ((copies_all ? tree_scan(folder, (struct tree_filter){ choose, &filter }, tree, err)
                    : list_with_links(&filter, tree, linked, err)) < 0)
        return error_wrap(err, "copy the code");
    if (ignored_files_check(ignored, err) < 0)
        return -1;
    if (ignored->doubt && spec->capabilities.remote_filesystem)
        return error_set(err, ERR_INVALID, "%s", ignored->doubt);
    /* Any other copy holds the ignored files too. */
    if (copies_all)
        strlist_add_all(&spec->warnings, &ignored->warnings);
    credential_files_warn(&filter.credentials,
                          spec->build.wanted                     ? "the image"
                          : spec->capabilities.remote_filesystem ? "what is sent to the cluster"
                                                                 : "the stored code",
                          &spec->warnings);
    for (size_t i = 0; i < filter.credentials.excluded.len && !spec->capabilities.remote_filesystem;
         i++)
        strlist_addf(linked, PRIVATE_COPY_PLAN_MAY_CHANGE "%s",
                     filter.credentials.excluded.items[i]);
    if (spec->capabilities.remote_filesystem) {
        tree_make_links_relative(tree, folder);
        warn_of_links(tree, &spec->warnings);
    }
    return !copies_all ? 0 : check_size(folder, spec->capabilities.remote_filesystem, tree, err);
}
