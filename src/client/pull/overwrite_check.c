#include "client/pull/overwrite_check.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "client/pull/pull_record.h"
#include "term/terminal.h"
#include "wire/dir_sync.h"

#define MAX_PATHS_NAMED 3

/* Compares the folder's contents with the files to be pulled. Paths are relative to the folder. */
struct comparison {
    const struct destination *destination;
    struct pull_record record;
    bool is_other_run; /* the record belongs to another run */

    /* JSON objects that serve as maps. */
    json_t *is_folder; /* by path, as far as it has been looked up; false for a link to one */
    json_t *listed;    /* the roots and paths in the record, and the paths that are to come */
    json_t *is_stale;  /* the paths in `stale` and `stale_folders` */

    struct strlist stale; /* unchanged files from a pull of another run, attempt or revision */
    struct strlist stale_folders;
    struct folder_id stale_source; /* where the first `stale` file came from */
    struct strlist differing;      /* other files that the pull would replace */
    struct strlist unknown;        /* files in a task's folder that no pull is known to have made */
    bool has_unknown_copies;       /* an `unknown` file has a backdated time, as pulled files do */
};

static void comparison_free(struct comparison *comparison)
{
    pull_record_free(&comparison->record);
    json_decref(comparison->is_folder);
    json_decref(comparison->listed);
    json_decref(comparison->is_stale);
    strlist_free(&comparison->stale);
    strlist_free(&comparison->stale_folders);
    strlist_free(&comparison->differing);
    strlist_free(&comparison->unknown);
}
DEFINE_AUTO_STRUCT(struct comparison, comparison_free)

static void mark(json_t *map, const char *path)
{
    json_object_set_new_nocheck(map, path, json_true());
}

static bool is_real_folder(struct comparison *comparison, const char *path)
{
    const json_t *known = json_object_get(comparison->is_folder, path);
    if (known)
        return json_is_true(known);
    AUTO_FREE char *full = xasprintf("%s/%s", comparison->destination->dir, path);
    struct stat info;
    bool is_folder = lstat(full, &info) == 0 && S_ISDIR(info.st_mode);
    json_object_set_new_nocheck(comparison->is_folder, path, json_boolean(is_folder));
    return is_folder;
}

/* Scans `path` into the empty tree `found`, and returns its entry. Returns NULL if nothing is
 * there, or if the path leads through a link. */
static const struct tree_entry *look_up(struct comparison *comparison, const char *path,
                                        struct tree *found)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *parent = xstrndup(path, (size_t)(slash - path));
        if (!is_real_folder(comparison, parent))
            return NULL;
    }
    struct error absent;
    return tree_scan_one(comparison->destination->dir, path, found, &absent) < 0 ? NULL
                                                                                 : found->entries;
}

static void add_stale_if_present(struct comparison *comparison, const struct download *old,
                                 const char *path, const struct tree_entry *entry)
{
    AUTO(tree_free) struct tree found = { 0 };
    if (!look_up(comparison, path, &found) || !dir_sync_is_copy(found.entries, entry) ||
        json_object_get(comparison->is_stale, path))
        return;
    if (comparison->stale.len == 0)
        comparison->stale_source = old->folder;
    strlist_add(entry->kind == TREE_FOLDER ? &comparison->stale_folders : &comparison->stale, path);
    mark(comparison->is_stale, path);
}

static void note_recorded(struct comparison *comparison, const struct download *old, bool is_stale)
{
    mark(comparison->listed, old->root);
    if (is_stale && *old->root)
        add_stale_if_present(comparison, old, old->root,
                             &(struct tree_entry){ .kind = TREE_FOLDER });
    for (size_t i = 0; i < old->tree.len; i++) {
        AUTO_FREE char *path = download_path(old, old->tree.entries[i].path);
        mark(comparison->listed, path);
        if (is_stale)
            add_stale_if_present(comparison, old, path, &old->tree.entries[i]);
    }
}

static char *key_of(enum folder_kind kind, int64_t task)
{
    return xasprintf("%d %" PRId64, (int)kind, task);
}

static const struct download *find_download(const struct downloads *downloads, const json_t *index,
                                            enum folder_kind kind, int64_t task)
{
    AUTO_FREE char *key = key_of(kind, task);
    const json_t *position = json_object_get(index, key);
    return position ? &downloads->items[json_integer_value(position)] : NULL;
}

/* True if the task's output now needs the path where its checkpoint was pulled to. */
static bool is_displaced(const struct download *old, const struct download *output)
{
    const char *name = strchr(old->root, '/');
    return old->folder.kind == FOLDER_CHECKPOINT && output && name &&
           tree_find(&output->tree, name + 1);
}

/* Finds the stale files, and leaves in the record only the downloads that remain valid. */
static void compare_record(struct comparison *comparison, const struct downloads *downloads)
{
    AUTO_JSON json_t *index = json_object();
    for (size_t i = 0; i < downloads->len; i++) {
        struct folder_id folder = downloads->items[i].folder;
        AUTO_FREE char *key = key_of(folder.kind, folder.task);
        json_object_set_new(index, key, json_integer((json_int_t)i));
    }
    struct downloads *recorded = &comparison->record.downloads;
    size_t kept = 0;
    for (size_t i = 0; i < recorded->len; i++) {
        struct download *old = &recorded->items[i];
        int64_t task = old->folder.task;
        const struct download *wanted = find_download(downloads, index, old->folder.kind, task);
        bool is_stale = comparison->is_other_run ||
                        (wanted && wanted->folder.number != old->folder.number) ||
                        is_displaced(old, find_download(downloads, index, FOLDER_OUTPUT, task));
        note_recorded(comparison, old, is_stale);
        if (is_stale || (wanted && text_equal(wanted->root, old->root)))
            download_free(old);
        else
            recorded->items[kept++] = *old;
    }
    recorded->len = kept;
}

/* Returns 1 if the entry is there already, and 0 if it is to be fetched. */
static int compare_entry(struct comparison *comparison, const char *path,
                         const struct tree_entry *entry, struct error *err)
{
    AUTO(tree_free) struct tree found = { 0 };
    if (json_object_get(comparison->is_stale, path) || !look_up(comparison, path, &found))
        return 0;
    if (dir_sync_is_copy(found.entries, entry))
        return 1;
    if (found.entries->kind == TREE_FOLDER)
        return error_set(err, ERR_CONFLICT,
                         "%s/%s is a folder, where the run has a file, so nothing was pulled; move "
                         "it away, or pull into another folder",
                         comparison->destination->dir, path);
    if (comparison->differing.len == 0 ||
        !text_equal(comparison->differing.items[comparison->differing.len - 1], path))
        strlist_add(&comparison->differing, path);
    return 0;
}

/* Sets `*has_any` if one of its files is there already. */
static int compare_download(struct comparison *comparison, struct download *download, bool *has_any,
                            struct error *err)
{
    download->is_complete = true;
    for (size_t len = 1; len <= strlen(download->root); len++) {
        if (download->root[len] != '/' && download->root[len] != '\0')
            continue;
        AUTO_FREE char *path = xstrndup(download->root, len);
        if (compare_entry(comparison, path, &(struct tree_entry){ .kind = TREE_FOLDER }, err) < 1)
            download->is_complete = false;
    }
    for (size_t i = 0; i < download->tree.len; i++) {
        const struct tree_entry *entry = &download->tree.entries[i];
        AUTO_FREE char *path = download_path(download, entry->path);
        int is_there = compare_entry(comparison, path, entry, err);
        if (is_there < 0)
            return -1;
        mark(comparison->listed, path);
        download->is_complete = download->is_complete && is_there;
        download->present += download->is_complete;
        *has_any = *has_any || (is_there && entry->kind != TREE_FOLDER);
    }
    return 0;
}

/* A folder that was moved here, or pulled on another machine, has no record. */
static int find_unknown(struct comparison *comparison, const struct download *download,
                        struct error *err)
{
    AUTO(tree_free) struct tree found = { 0 };
    AUTO(tree_free) struct tree tree = { 0 };
    AUTO_FREE char *root = xasprintf("%s/%s", comparison->destination->dir, download->root);
    if (!look_up(comparison, download->root, &found) || found.entries->kind != TREE_FOLDER)
        return 0;
    if (tree_scan(root, (struct tree_filter){ 0 }, &tree, err) < 0)
        return -1;
    for (size_t i = 0; i < tree.len; i++) {
        AUTO_FREE char *path = download_path(download, tree.entries[i].path);
        if (tree.entries[i].kind == TREE_FOLDER || json_object_get(comparison->listed, path) ||
            text_equal(strrchr(path, '.'), TRANSFER_PARTIAL_SUFFIX))
            continue;
        strlist_add(&comparison->unknown, path);
        comparison->has_unknown_copies |= tree.entries[i].modified_ns < tree.entries[i].changed_ns;
        mark(comparison->listed, path);
    }
    return 0;
}

static int compare_all(struct comparison *comparison, struct downloads *downloads,
                       struct error *err)
{
    pull_record_read(comparison->destination->dir, &comparison->record);
    comparison->is_other_run =
        !text_equal(comparison->record.created, comparison->destination->created);
    compare_record(comparison, downloads);
    AUTO_FREE bool *is_known = xcalloc(downloads->len + 1, sizeof(bool));
    for (size_t i = 0; i < downloads->len; i++) {
        struct download *download = &downloads->items[i];
        is_known[i] = !*download->root || json_object_get(comparison->listed, download->root);
        if (compare_download(comparison, download, &is_known[i], err) < 0)
            return -1;
    }
    for (size_t i = 0; i < downloads->len; i++)
        if (!is_known[i] && find_unknown(comparison, &downloads->items[i], err) < 0)
            return -1;
    return 0;
}

static void add_paths(struct buf *out, const char *dir, const struct strlist *paths)
{
    for (size_t i = 0; i < MIN(paths->len, MAX_PATHS_NAMED); i++)
        buf_addf(out, "%s%.100s/%.100s", i ? ", " : " (", dir, paths->items[i]);
    if (paths->len > MAX_PATHS_NAMED)
        buf_addf(out, " and %zu more", paths->len - MAX_PATHS_NAMED);
    buf_addc(out, ')');
}

static void add_stale_source(struct buf *out, const struct comparison *comparison)
{
    struct folder_id source = comparison->stale_source;
    if (comparison->is_other_run &&
        text_equal(comparison->record.run, comparison->destination->run))
        buf_addf(out, "another run that was called %s", comparison->record.run);
    else if (comparison->is_other_run)
        buf_addf(out, "the run %s", comparison->record.run);
    else if (source.kind == FOLDER_SNAPSHOT)
        buf_addf(out, "the code of revision %" PRId64, source.number);
    else if (source.kind == FOLDER_CHECKPOINT)
        buf_addf(out, "an earlier checkpoint of %s", task_label(source.task).text);
    else
        buf_addf(out, "attempt %" PRId64 " of %s", source.number, task_label(source.task).text);
}

static int refuse_if_occupied(const struct comparison *comparison, struct error *err)
{
    const char *dir = comparison->destination->dir;
    AUTO(buf_free) struct buf found = { 0 };
    if (comparison->stale.len > 0) {
        buf_adds(&found, "files of ");
        add_stale_source(&found, comparison);
        add_paths(&found, dir, &comparison->stale);
    }
    if (comparison->differing.len > 0) {
        buf_addf(&found, "%sfiles that would be replaced", found.len ? ", and " : "");
        add_paths(&found, dir, &comparison->differing);
    }
    const char *remedy = found.len ? "delete those" : "pull beside those";
    if (found.len == 0 && comparison->has_unknown_copies) {
        buf_adds(&found, "files that may be another run's");
        add_paths(&found, dir, &comparison->unknown);
    }
    if (found.len == 0)
        return 0;
    return error_set(err, ERR_CONFLICT,
                     "nothing was pulled, since %s holds %s; pull into another folder, or add "
                     "--overwrite to %s",
                     dir, found.data, remedy);
}

static int delete_files(const char *dir, const struct strlist *paths, struct error *err)
{
    for (size_t i = 0; i < paths->len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", dir, paths->items[i]);
        if (unlink(path) < 0 && errno != ENOENT)
            return error_errno(err, errno, "delete %s", path);
    }
    return 0;
}

static int delete_conflicting(struct comparison *comparison, struct error *err)
{
    const char *dir = comparison->destination->dir;
    if (delete_files(dir, &comparison->stale, err) < 0 ||
        delete_files(dir, &comparison->differing, err) < 0)
        return -1;
    /* rmdir() keeps a folder that holds one of the user's files. */
    strlist_sort(&comparison->stale_folders);
    for (size_t i = comparison->stale_folders.len; i-- > 0;) {
        AUTO_FREE char *path = xasprintf("%s/%s", dir, comparison->stale_folders.items[i]);
        rmdir(path);
    }
    if (comparison->unknown.len > 0) {
        AUTO(buf_free) struct buf paths = { 0 };
        add_paths(&paths, dir, &comparison->unknown);
        terminal_print_notice(STYLE_YELLOW, "warning: ", "files that are not this run's stay%s",
                              paths.data);
    }
    return 0;
}

/* A file system without locks is used without one. */
static int lock_folder(const char *dir, int *lock, struct error *err)
{
    if (fs_make_dirs(dir, 0777, err) < 0)
        return -1;
    *lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock < 0)
        return error_errno(err, errno, "pull into %s", dir);
    if (flock(*lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        terminal_print_notice(STYLE_PLAIN, "", "Waiting for another pull into %s.", dir);
        flock(*lock, LOCK_EX);
    }
    return 0;
}

int destination_prepare(const struct destination *destination, struct downloads *downloads,
                        int *lock, struct error *err)
{
    AUTO(comparison_free)
    struct comparison comparison = { destination, .is_folder = json_object(),
                                     .listed = json_object(), .is_stale = json_object() };
    if (lock_folder(destination->dir, lock, err) < 0 ||
        compare_all(&comparison, downloads, err) < 0 ||
        (!destination->overwrite && refuse_if_occupied(&comparison, err) < 0) ||
        delete_conflicting(&comparison, err) < 0)
        return -1;

    /* The record comes before the files, so that it covers a pull that is cut off. A full disk
     * under DROVER_HOME must not keep anyone from taking results off it. */
    if (pull_record_write(destination->dir, destination->run, destination->created,
                          (struct downloads[]){ comparison.record.downloads, *downloads }, err) < 0)
        terminal_print_notice(
            STYLE_YELLOW, "warning: ", "a later pull will not know these files as this run's: %s",
            err->message);
    return 0;
}
