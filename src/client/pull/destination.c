#include "client/pull/destination.h"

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

#define MOST_PATHS_NAMED 3

/* What is in the folder, against what is to come. Paths are relative to it. */
struct survey {
    const struct destination *destination;
    struct pull_record record;
    bool is_other_run; /* the record is */

    /* JSON objects that serve as maps. */
    json_t *is_folder; /* by path, as far as it has been looked up; false for a link to one */
    json_t *listed;    /* the roots and paths in the record, and the paths that are to come */
    json_t *is_stale;  /* the paths in the next two lists */

    struct strlist stale; /* files as a pull of another run, attempt or revision left them */
    struct strlist stale_folders;
    struct folder_id stale_source; /* of the first of those files */
    struct strlist differing;      /* other files where something else is to come */
    struct strlist unknown;        /* files in a task's folder that no pull is known to have made */
    bool has_unknown_copies; /* one of those was given an earlier time, as `pull` gives its files */
};

static void cluster_scan_free(struct survey *survey)
{
    pull_record_free(&survey->record);
    json_decref(survey->is_folder);
    json_decref(survey->listed);
    json_decref(survey->is_stale);
    strlist_free(&survey->stale);
    strlist_free(&survey->stale_folders);
    strlist_free(&survey->differing);
    strlist_free(&survey->unknown);
}
DEFINE_AUTO_STRUCT(struct survey, cluster_scan_free)

static void mark(json_t *map, const char *path)
{
    json_object_set_new_nocheck(map, path, json_true());
}

static bool is_real_folder(struct survey *survey, const char *path)
{
    const json_t *known = json_object_get(survey->is_folder, path);
    if (known)
        return json_is_true(known);
    AUTO_FREE char *full = xasprintf("%s/%s", survey->destination->dir, path);
    struct stat info;
    bool is_folder = lstat(full, &info) == 0 && S_ISDIR(info.st_mode);
    json_object_set_new_nocheck(survey->is_folder, path, json_boolean(is_folder));
    return is_folder;
}

/* Gives what is at `path` in the empty `found`, or NULL. Nothing counts that lies beyond a link. */
static const struct tree_entry *look_up(struct survey *survey, const char *path, struct tree *found)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *parent = xstrndup(path, (size_t)(slash - path));
        if (!is_real_folder(survey, parent))
            return NULL;
    }
    struct error absent;
    return tree_scan_one(survey->destination->dir, path, found, &absent) < 0 ? NULL
                                                                             : found->entries;
}

static void add_if_left(struct survey *survey, const struct download *old, const char *path,
                        const struct tree_entry *entry)
{
    AUTO(tree_free) struct tree found = { 0 };
    if (!look_up(survey, path, &found) || !dir_sync_is_copy(found.entries, entry) ||
        json_object_get(survey->is_stale, path))
        return;
    if (survey->stale.len == 0)
        survey->stale_source = old->folder;
    strlist_add(entry->kind == TREE_FOLDER ? &survey->stale_folders : &survey->stale, path);
    mark(survey->is_stale, path);
}

static void note_recorded(struct survey *survey, const struct download *old, bool is_stale)
{
    mark(survey->listed, old->root);
    if (is_stale && *old->root)
        add_if_left(survey, old, old->root, &(struct tree_entry){ .kind = TREE_FOLDER });
    for (size_t i = 0; i < old->tree.len; i++) {
        AUTO_FREE char *path = download_path(old, old->tree.entries[i].path);
        mark(survey->listed, path);
        if (is_stale)
            add_if_left(survey, old, path, &old->tree.entries[i]);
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

/* True if the task's output now needs the place where its checkpoint was put. */
static bool is_displaced(const struct download *old, const struct download *output)
{
    const char *name = strchr(old->root, '/');
    return old->folder.kind == FOLDER_CHECKPOINT && output && name &&
           tree_find(&output->tree, name + 1);
}

/* Leaves in the record only the downloads that stay beside the new ones. */
static void compare_record(struct survey *survey, const struct downloads *downloads)
{
    AUTO_JSON json_t *index = json_object();
    for (size_t i = 0; i < downloads->len; i++) {
        struct folder_id folder = downloads->items[i].folder;
        AUTO_FREE char *key = key_of(folder.kind, folder.task);
        json_object_set_new(index, key, json_integer((json_int_t)i));
    }
    struct downloads *recorded = &survey->record.downloads;
    size_t kept = 0;
    for (size_t i = 0; i < recorded->len; i++) {
        struct download *old = &recorded->items[i];
        int64_t task = old->folder.task;
        const struct download *new = find_download(downloads, index, old->folder.kind, task);
        bool is_stale = survey->is_other_run || (new &&new->folder.number != old->folder.number) ||
                        is_displaced(old, find_download(downloads, index, FOLDER_OUTPUT, task));
        note_recorded(survey, old, is_stale);
        if (is_stale || (new &&text_equal(new->root, old->root)))
            download_free(old);
        else
            recorded->items[kept++] = *old;
    }
    recorded->len = kept;
}

/* Returns 1 if the entry is there already, and 0 if it is to be fetched. */
static int compare_entry(struct survey *survey, const char *path, const struct tree_entry *entry,
                         struct error *err)
{
    AUTO(tree_free) struct tree found = { 0 };
    if (json_object_get(survey->is_stale, path) || !look_up(survey, path, &found))
        return 0;
    if (dir_sync_is_copy(found.entries, entry))
        return 1;
    if (found.entries->kind == TREE_FOLDER)
        return error_set(err, ERR_CONFLICT,
                         "%s/%s is a folder, where the run has a file, so nothing was pulled; move "
                         "it away, or pull into another folder",
                         survey->destination->dir, path);
    if (survey->differing.len == 0 ||
        !text_equal(survey->differing.items[survey->differing.len - 1], path))
        strlist_add(&survey->differing, path);
    return 0;
}

/* Sets `*has_any` if one of its files is there already. */
static int compare_download(struct survey *survey, struct download *download, bool *has_any,
                            struct error *err)
{
    download->is_whole = true;
    for (size_t len = 1; len <= strlen(download->root); len++) {
        if (download->root[len] != '/' && download->root[len] != '\0')
            continue;
        AUTO_FREE char *path = xstrndup(download->root, len);
        if (compare_entry(survey, path, &(struct tree_entry){ .kind = TREE_FOLDER }, err) < 1)
            download->is_whole = false;
    }
    for (size_t i = 0; i < download->tree.len; i++) {
        const struct tree_entry *entry = &download->tree.entries[i];
        AUTO_FREE char *path = download_path(download, entry->path);
        int is_there = compare_entry(survey, path, entry, err);
        if (is_there < 0)
            return -1;
        mark(survey->listed, path);
        download->is_whole = download->is_whole && is_there;
        download->present += download->is_whole;
        *has_any = *has_any || (is_there && entry->kind != TREE_FOLDER);
    }
    return 0;
}

/* A folder that was moved here, or pulled on another machine, has no record. */
static int find_unknown(struct survey *survey, const struct download *download, struct error *err)
{
    AUTO(tree_free) struct tree found = { 0 };
    AUTO(tree_free) struct tree tree = { 0 };
    AUTO_FREE char *root = xasprintf("%s/%s", survey->destination->dir, download->root);
    if (!look_up(survey, download->root, &found) || found.entries->kind != TREE_FOLDER)
        return 0;
    if (tree_scan(root, (struct tree_filter){ 0 }, &tree, err) < 0)
        return -1;
    for (size_t i = 0; i < tree.len; i++) {
        AUTO_FREE char *path = download_path(download, tree.entries[i].path);
        if (tree.entries[i].kind == TREE_FOLDER || json_object_get(survey->listed, path) ||
            text_equal(strrchr(path, '.'), TRANSFER_DRAFT_SUFFIX))
            continue;
        strlist_add(&survey->unknown, path);
        survey->has_unknown_copies |= tree.entries[i].modified_ns < tree.entries[i].changed_ns;
        mark(survey->listed, path);
    }
    return 0;
}

static int take_survey(struct survey *survey, struct downloads *downloads, struct error *err)
{
    pull_record_read(survey->destination->dir, &survey->record);
    survey->is_other_run = !text_equal(survey->record.created, survey->destination->created);
    compare_record(survey, downloads);
    AUTO_FREE bool *is_known = xcalloc(downloads->len + 1, sizeof(bool));
    for (size_t i = 0; i < downloads->len; i++) {
        struct download *download = &downloads->items[i];
        is_known[i] = !*download->root || json_object_get(survey->listed, download->root);
        if (compare_download(survey, download, &is_known[i], err) < 0)
            return -1;
    }
    for (size_t i = 0; i < downloads->len; i++)
        if (!is_known[i] && find_unknown(survey, &downloads->items[i], err) < 0)
            return -1;
    return 0;
}

static void add_paths(struct buf *out, const char *dir, const struct strlist *paths)
{
    for (size_t i = 0; i < MIN(paths->len, MOST_PATHS_NAMED); i++)
        buf_addf(out, "%s%.100s/%.100s", i ? ", " : " (", dir, paths->items[i]);
    if (paths->len > MOST_PATHS_NAMED)
        buf_addf(out, " and %zu more", paths->len - MOST_PATHS_NAMED);
    buf_addc(out, ')');
}

static void add_stale_source(struct buf *out, const struct survey *survey)
{
    struct folder_id source = survey->stale_source;
    if (survey->is_other_run && text_equal(survey->record.run, survey->destination->run))
        buf_addf(out, "another run that was called %s", survey->record.run);
    else if (survey->is_other_run)
        buf_addf(out, "the run %s", survey->record.run);
    else if (source.kind == FOLDER_SNAPSHOT)
        buf_addf(out, "the code of revision %" PRId64, source.number);
    else if (source.kind == FOLDER_CHECKPOINT)
        buf_addf(out, "an earlier checkpoint of task %" PRId64, source.task);
    else
        buf_addf(out, "attempt %" PRId64 " of task %" PRId64, source.number, source.task);
}

static int refuse_if_occupied(const struct survey *survey, struct error *err)
{
    const char *dir = survey->destination->dir;
    AUTO(buf_free) struct buf found = { 0 };
    if (survey->stale.len > 0) {
        buf_adds(&found, "files of ");
        add_stale_source(&found, survey);
        add_paths(&found, dir, &survey->stale);
    }
    if (survey->differing.len > 0) {
        buf_addf(&found, "%sfiles that would be replaced", found.len ? ", and " : "");
        add_paths(&found, dir, &survey->differing);
    }
    const char *remedy = found.len ? "delete those" : "pull beside those";
    if (found.len == 0 && survey->has_unknown_copies) {
        buf_adds(&found, "files that may be another run's");
        add_paths(&found, dir, &survey->unknown);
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

static int clear(struct survey *survey, struct error *err)
{
    const char *dir = survey->destination->dir;
    if (delete_files(dir, &survey->stale, err) < 0 ||
        delete_files(dir, &survey->differing, err) < 0)
        return -1;
    /* One that holds a file of the user's stays. */
    strlist_sort(&survey->stale_folders);
    for (size_t i = survey->stale_folders.len; i-- > 0;) {
        AUTO_FREE char *path = xasprintf("%s/%s", dir, survey->stale_folders.items[i]);
        rmdir(path);
    }
    if (survey->unknown.len > 0) {
        AUTO(buf_free) struct buf paths = { 0 };
        add_paths(&paths, dir, &survey->unknown);
        terminal_say(STYLE_YELLOW, "warning: ", "files that are not this run's stay%s", paths.data);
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
        terminal_say(STYLE_PLAIN, "", "Waiting for another pull into %s.", dir);
        flock(*lock, LOCK_EX);
    }
    return 0;
}

int destination_prepare(const struct destination *destination, struct downloads *downloads,
                        int *lock, struct error *err)
{
    AUTO(cluster_scan_free)
    struct survey survey = { destination, .is_folder = json_object(), .listed = json_object(),
                             .is_stale = json_object() };
    if (lock_folder(destination->dir, lock, err) < 0 || take_survey(&survey, downloads, err) < 0 ||
        (!destination->overwrite && refuse_if_occupied(&survey, err) < 0) ||
        clear(&survey, err) < 0)
        return -1;

    /* The record comes before the files, so that it covers a pull that is cut off. A full disk
     * under DROVER_HOME must not keep anyone from taking results off it. */
    if (pull_record_write(destination->dir, destination->run, destination->created,
                          (struct downloads[]){ survey.record.downloads, *downloads }, err) < 0)
        terminal_say(STYLE_YELLOW,
                     "warning: ", "a later pull will not know these files as this run's: %s",
                     err->message);
    return 0;
}
