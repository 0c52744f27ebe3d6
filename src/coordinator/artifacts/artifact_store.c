#include "coordinator/artifacts/artifact_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/number.h"
#include "base/path.h"
#include "base/path_glob_match.h"
#include "base/text.h"
#include "coordinator/artifacts/output_dedup.h"
#include "coordinator/artifacts/storage_limit.h"
#include "spec/keys/volume.h"
#include "store/run_paths.h"
#include "wire/folder_transfer.h"

struct artifact_store {
    struct event_loop *loop;
    const struct loaded_run *run;
    struct storage_limit *limit;
    bool has_cleared_incoming; /* of the partial uploads that an earlier coordinator left */
    int64_t last_upload;
};

/* It has its own copy of whatever an update of the run could change. */
struct artifact_session {
    const char *run_dir;
    char *volume_root; /* NULL without a shared volume */
    struct storage_limit *limit;
    int64_t upload_number;
};

struct artifact_store *artifact_store_new(struct event_loop *loop, const struct loaded_run *run)
{
    struct artifact_store *store = xmalloc(sizeof(*store));
    *store = (struct artifact_store){ loop, run, .limit = storage_limit_new(run->dir) };
    return store;
}

void artifact_store_free(struct artifact_store *store)
{
    if (store)
        storage_limit_free(store->limit);
    free(store);
}

static const struct spec_volume *volume_of(const struct loaded_run *run)
{
    return run->revision ? run->revision->spec->storage.volume : NULL;
}

static bool goes_on_volume(enum folder_kind kind)
{
    return kind == FOLDER_CHECKPOINT || kind == FOLDER_OUTPUT;
}

const char *artifact_store_volume_name(const struct artifact_store *store, enum folder_kind kind)
{
    return goes_on_volume(kind) && volume_of(store->run) ? volume_of(store->run)->name : NULL;
}

char *artifact_store_path_on_volume(const struct loaded_run *run)
{
    const struct run_record *record = &run->engine.run;
    return volume_of(run) ? volume_run_folder(run->revision->spec, record->name, record->id) : NULL;
}

static char *find_volume_mount(const struct loaded_run *run)
{
    const char *mount = run->host->volume_dir ? run->host->volume_dir : volume_of(run)->local;
    return *mount == '/' ? xstrdup(mount) : run_paths_path(run->revision->submission.folder, mount);
}

/* Returns the run's folder on its shared volume, or NULL if it has no such volume. */
static char *find_volume_root(const struct loaded_run *run)
{
    if (!volume_of(run))
        return NULL;
    AUTO_FREE char *mount = find_volume_mount(run);
    AUTO_FREE char *path = artifact_store_path_on_volume(run);
    return run_paths_path(mount, path);
}

static const char *choose_root(const char *run_dir, const char *volume_root, enum folder_kind kind)
{
    return volume_root && goes_on_volume(kind) ? volume_root : run_dir;
}

static char *path_of(const struct artifact_store *store, struct folder_id id)
{
    AUTO_FREE char *volume_root = find_volume_root(store->run);
    return run_paths_folder(choose_root(store->run->dir, volume_root, id.kind), id);
}

static void clear_incoming_once(struct artifact_store *store)
{
    if (store->has_cleared_incoming)
        return;
    AUTO_FREE char *incoming = run_paths_path(store->run->dir, RUN_PATHS_INCOMING);
    fs_discard(incoming);
    store->has_cleared_incoming = true;
}

/* The link comes first, so that `rm` finds whatever has been made. */
static int make_volume_root(const char *run_dir, const char *root, struct error *err)
{
    AUTO_FREE char *link = run_paths_path(run_dir, RUN_PATHS_ARTIFACT_ROOT);
    AUTO_FREE char *incoming = run_paths_path(root, RUN_PATHS_INCOMING);
    if (symlink(root, link) < 0 && errno != EEXIST)
        return error_errno(err, errno, "create %s", link);
    return fs_remove(incoming, err) < 0 ? -1 : fs_make_dirs(incoming, 0777, err);
}

int artifact_store_prepare(struct artifact_store *store, struct error *err)
{
    const struct loaded_run *run = store->run;
    const struct spec *spec = run->revision->spec;
    clear_incoming_once(store);
    if (!volume_of(run))
        return 0;
    AUTO_FREE char *mount = find_volume_mount(run);
    if (access(mount, F_OK) < 0)
        return spec_refuse(spec, "storage.volume", err, "there is no folder %s; make or mount it",
                           mount);
    AUTO_FREE char *root = find_volume_root(run);
    if (run->engine.run.last_task > 0 && access(root, F_OK) < 0 && errno == ENOENT)
        return spec_refuse(spec, "storage.volume", err,
                           "the run's folder %s is missing; mount the volume, or make that folder "
                           "to go on without what it held",
                           root);
    if (make_volume_root(run->dir, root, err) == 0)
        return 0;
    const struct error cause = *err;
    if (cause.kind == ERR_NO_SPACE)
        return error_wrap(err, "the volume %s is full", volume_of(run)->name);
    return spec_refuse(spec, "storage.volume", err, "%s; let user %u write to %s on that volume%s",
                       cause.message, getuid(), spec->storage.path,
                       getuid() == 0 ? ", minding that NFS may take root for nobody" : "");
}

void artifact_store_set_limit(struct artifact_store *store, int64_t limit_bytes)
{
    storage_limit_set(store->limit, limit_bytes);
}

static void remove_in_thread(void *path)
{
    fs_discard(path);
}

void artifact_store_discard(struct artifact_store *store, struct folder_id id)
{
    AUTO_FREE char *path = path_of(store, id);
    if (access(path, F_OK) == 0)
        thread_pool_run(store->loop->threads, remove_in_thread, free, STEAL(path));
}

int artifact_store_remove(struct artifact_store *store, struct folder_id id, struct error *err)
{
    AUTO_FREE char *path = path_of(store, id);
    return fs_remove(path, err);
}

int artifact_store_list(const struct artifact_store *store, enum folder_kind kind,
                        struct folder_id **ids, size_t *count, struct error *err)
{
    AUTO_FREE char *volume_root = find_volume_root(store->run);
    AUTO_FREE char *parent =
        run_paths_path(choose_root(store->run->dir, volume_root, kind),
                       kind == FOLDER_OUTPUT ? RUN_PATHS_OUTPUTS : RUN_PATHS_CHECKPOINTS);
    AUTO(strlist_free) struct strlist names = { 0 };
    if (fs_list(parent, &names, err) < 0 && err->kind != ERR_NOT_FOUND)
        return -1;
    *ids = xcalloc(names.len + 1, sizeof(**ids));
    *count = 0;
    for (size_t i = 0; i < names.len; i++) {
        char *rest;
        struct folder_id id = { kind, strtoll(names.items[i], &rest, 10), 0 };
        if (*rest == '-' && number_parse_int(rest + 1, &id.number))
            (*ids)[(*count)++] = id;
    }
    return 0;
}

int artifact_store_open_items(const struct artifact_store *store, int64_t attempt, FILE **file,
                              char **label, struct error *err)
{
    AUTO_FREE char *folder =
        path_of(store, (struct folder_id){ FOLDER_ITEMS, PREPARE_TASK, attempt });
    AUTO_FREE char *path = run_paths_path(folder, ITEMS_FILE);
    FILE *opened = fopen(path, "re");
    if (!opened)
        return error_errno(err, errno, "open %s", path);
    *file = opened;
    *label = STEAL(path);
    return 0;
}

int artifact_store_import_snapshot(struct artifact_store *store, const char *source,
                                   int64_t revision, struct error *err)
{
    AUTO_FREE char *folder = path_of(store, (struct folder_id){ FOLDER_SNAPSHOT, 0, revision });
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(source, (struct tree_filter){ 0 }, &tree, err) < 0 ||
        fs_remove(folder, err) < 0 || fs_make_dirs(folder, 0777, err) < 0)
        return -1;
    for (size_t i = 0; i < tree.len; i++)
        if (tree_copy(source, folder, &tree.entries[i], err) < 0)
            return -1;
    AUTO_FD int fd = open(folder, O_RDONLY | O_CLOEXEC);
    return fd < 0 || syncfs(fd) < 0 ? error_errno(err, errno, "write %s to the disk", folder) : 0;
}

static bool is_same_volume(const struct spec_volume *a, const struct spec_volume *b,
                           bool is_mounted)
{
    if (!is_mounted)
        return text_equal(a->local, b->local);
    if (a->claim || b->claim)
        return text_equal(a->claim, b->claim);
    return text_equal(a->nfs_server, b->nfs_server) && text_equal(a->nfs_path, b->nfs_path);
}

int artifact_store_check_update(const struct spec *from, const struct spec *to, struct error *err)
{
    const struct spec_storage *a = &from->storage;
    const struct spec_storage *b = &to->storage;
    bool same = a->volume && b->volume
                    ? is_same_volume(a->volume, b->volume, to->capabilities.containers) &&
                          text_equal(a->path, b->path)
                    : a->volume == b->volume;
    if (same)
        return 0;
    return spec_refuse(to, "storage", err,
                       "an update cannot move the run's checkpoints and outputs; keep its volume "
                       "and path as they were, or start a new run");
}

struct artifact_session *artifact_session_new(struct artifact_store *store, bool will_upload)
{
    if (will_upload)
        clear_incoming_once(store);
    struct artifact_session *session = xmalloc(sizeof(*session));
    *session = (struct artifact_session){ store->run->dir, find_volume_root(store->run),
                                          store->limit, will_upload ? ++store->last_upload : 0 };
    return session;
}

void artifact_session_free(struct artifact_session *session)
{
    if (session)
        free(session->volume_root);
    free(session);
}

/* A checkpoint's reserved parts are only for the task to resume from. Through a link to the
 * project's .git, a git command in the pulled code would change the project's repository. */
static enum tree_choice filter_for_user(void *context, const struct tree_entry *entry)
{
    const struct folder_id *id = context;
    if (id->kind == FOLDER_SNAPSHOT && entry->target &&
        text_equal(strrchr(entry->target, '/'), "/.git"))
        return TREE_SKIP;
    return text_equal(entry->path, COMMIT_OUTPUT_PART) ||
                   text_equal(entry->path, COMMIT_WORKING_PART)
               ? TREE_SKIP
               : TREE_KEEP;
}

/* Folders stay, since a receiver takes a file only after its folder. */
static void drop_first_files(struct tree *tree, int64_t entries)
{
    size_t kept = 0;
    for (size_t i = 0; i < tree->len; i++) {
        if ((int64_t)i < entries && tree->entries[i].kind == TREE_FILE)
            free(tree->entries[i].path);
        else
            tree->entries[kept++] = tree->entries[i];
    }
    tree->len = kept;
}

static void keep_named(struct tree *tree, const char *pattern)
{
    struct tree kept = { 0 };
    const char *next = ""; /* Going backwards, a folder comes right after its contents. */
    for (size_t i = tree->len; i-- > 0;) {
        const struct tree_entry *entry = &tree->entries[i];
        if (glob_match_name(&pattern, 1, entry->path) || path_is_below(next, entry->path)) {
            tree_add(&kept, "", entry);
            next = entry->path;
        }
    }
    tree_sort(&kept);
    tree_move(tree, &kept);
}

int artifact_session_send(struct artifact_session *session, struct connection *connection,
                          struct artifact_download download, struct error *err)
{
    const char *root = choose_root(session->run_dir, session->volume_root, download.id.kind);
    AUTO_FREE char *path = run_paths_folder(root, download.id);
    AUTO(tree_free) struct tree tree = { 0 };
    struct tree_filter filter = { download.is_for_user ? filter_for_user : NULL, &download.id };
    if (tree_scan(path, filter, &tree, err) < 0)
        return -1;
    if (download.names)
        keep_named(&tree, download.names);
    drop_first_files(&tree, download.skip_entries);
    return transfer_send(connection, path, &tree, download.names_only ? &tree : NULL, err);
}

static int admit(void *limit, int64_t bytes, struct error *err)
{
    return storage_limit_admit(limit, bytes, err);
}

/* If an attempt's folder is there already, it is an earlier copy of the same upload, whose reply
 * was lost. If a snapshot is there already, it belongs to an update that was refused. */
static int publish(const char *partial, const char *root, struct artifact_upload upload,
                   char **advice, struct error *err)
{
    AUTO_FREE char *path = run_paths_folder(root, upload.id);
    AUTO_FREE char *parent = xstrndup(path, (size_t)(strrchr(path, '/') - path));
    AUTO_FREE char *set_aside = run_paths_path(partial, OUTPUT_SET_ASIDE);
    if (fs_make_dirs(parent, 0777, err) < 0)
        return -1;
    if (upload.drops_set_aside)
        fs_discard(set_aside);
    if (upload.deduplicates)
        *advice = output_dedup_share(partial, parent, upload.id.task);
    if (upload.id.kind == FOLDER_SNAPSHOT && fs_remove(path, err) < 0)
        return -1;
    if (rename(partial, path) < 0 && errno != ENOTEMPTY && errno != EEXIST)
        return error_errno(err, errno, "create %s", path);
    return fs_sync(parent, err);
}

int artifact_session_receive(struct artifact_session *session, struct connection *connection,
                             struct artifact_upload upload, char **advice, struct error *err)
{
    const char *root = choose_root(session->run_dir, session->volume_root, upload.id.kind);
    AUTO_FREE char *partial =
        xasprintf("%s/" RUN_PATHS_INCOMING "/%" PRId64, root, session->upload_number);
    struct folder_id base_id = { FOLDER_CHECKPOINT, upload.id.task, upload.base_checkpoint };
    AUTO_FREE char *base = upload.base_checkpoint ? run_paths_folder(root, base_id) : NULL;

    /* New code must get in even when the storage is full, or no update could make room. */
    bool is_limited = root == session->run_dir && upload.id.kind != FOLDER_SNAPSHOT;
    struct transfer_target target = { partial, base, .durable = true,
                                      .admit = is_limited ? admit : NULL,
                                      .context = session->limit };
    bool failed = transfer_receive(connection, &target, err) < 0 ||
                  publish(partial, root, upload, advice, err) < 0;
    fs_discard(partial);
    return failed ? -1 : 0;
}
