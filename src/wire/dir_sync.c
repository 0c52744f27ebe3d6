#include "wire/dir_sync.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

#define MICROSECOND_NS 1000
#define MAX_LISTING_BYTES (512 * MIB)

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Only root can enter the lost+found at the top of a disk. */
static enum tree_choice choose(void *deep, const struct tree_entry *entry)
{
    const char *suffix = strrchr(entry->path, '.');
    if (text_equal(suffix, TRANSFER_PARTIAL_SUFFIX) || text_equal(entry->path, "lost+found"))
        return TREE_SKIP;
    return *(bool *)deep ? TREE_KEEP : TREE_NO_DESCEND;
}

int dir_sync_scan(const char *path, bool deep, struct dir_sync_source *source, struct error *err)
{
    struct stat info;
    source->root = realpath(path, NULL);
    if (!source->root || stat(source->root, &info) < 0)
        return error_errno(err, errno, "read %s", path);
    source->is_folder = S_ISDIR(info.st_mode);
    if (source->is_folder)
        return tree_scan(source->root, (struct tree_filter){ choose, &deep }, &source->tree, err);
    if (!S_ISREG(info.st_mode))
        return error_set(err, ERR_INVALID, "%s is neither a file nor a folder", path);
    source->name = xstrdup(base_name(path));
    char *slash = strrchr(source->root, '/');
    *slash = '\0';
    return tree_scan_one(source->root, slash + 1, &source->tree, err);
}

void dir_sync_source_free(struct dir_sync_source *source)
{
    free(source->root);
    free(source->name);
    tree_free(&source->tree);
}

int dir_sync_send_listing(struct connection *connection, const struct dir_sync_source *source,
                          struct error *err)
{
    if (!source->is_folder) {
        struct tree_entry file = source->tree.entries[0];
        file.path = source->name;
        return transfer_send_listing(connection, &(struct tree){ &file, .len = 1 }, err);
    }
    struct message top = { .type = MESSAGE_ENTRY, .entry = { .kind = TREE_FOLDER } };
    if (connection_send(connection, &top, err) < 0)
        return -1;
    return transfer_send_listing(connection, &source->tree, err);
}

/* The first entry is already in `connection->message`. */
static int read_entries(struct connection *connection, struct tree *tree, size_t most,
                        struct error *err)
{
    const struct entry_header *header = &connection->message.entry;
    for (size_t total = 0; connection->message.type != MESSAGE_REPLY;) {
        total += connection_message_bytes(connection);
        if (connection->message.type != MESSAGE_ENTRY || total > MAX_LISTING_BYTES ||
            tree->len == most)
            return error_set(err, ERR_INVALID, "a malformed listing arrived");
        struct tree_entry entry = {
            .path = xstrdup(header->path),
            .target = header->kind == TREE_LINK ? xstrdup(header->target) : NULL,
            .kind = header->kind,
            .size = header->size,
            .modified_ns = header->modified_ns,
        };
        PUSH(tree->entries, tree->len, entry);
        if (connection_receive(connection, err) < 0)
            return -1;
    }
    return 0;
}

int dir_sync_receive_entries(struct connection *connection, struct tree *tree, struct error *err)
{
    if (connection_receive(connection, err) < 0)
        return -1;
    return read_entries(connection, tree, TREE_MAX_ENTRIES, err);
}

int dir_sync_receive_listing(struct connection *connection, struct tree *tree, bool *is_folder,
                             struct error *err)
{
    if (connection_expect(connection, MESSAGE_ENTRY, err) < 0)
        return -1;
    *is_folder = !*connection->message.entry.path;
    return *is_folder ? dir_sync_receive_entries(connection, tree, err)
                      : read_entries(connection, tree, 1, err);
}

static void count_wanted(struct connection *connection, const struct tree *tree, const char *wanted,
                         struct dir_sync_progress *progress)
{
    for (size_t i = 0; i < tree->len; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        if (entry->kind != TREE_FOLDER)
            ++*(wanted[i] ? &progress->files : &progress->skipped);
        if (wanted[i])
            progress->bytes += MIN(entry->size, INT64_MAX / TREE_MAX_ENTRIES);
    }
    connection->data_bytes = &progress->moved_bytes;
    progress->counted = true;
}

int dir_sync_send(struct connection *connection, const struct dir_sync_source *source,
                  struct dir_sync_progress *progress, struct error *err)
{
    const struct tree *tree = &source->tree;
    const struct bytes *wanted = &connection->message.data;
    if (dir_sync_send_listing(connection, source, err) < 0 ||
        connection_expect(connection, MESSAGE_DATA, err) < 0)
        return -1;
    if (wanted->len != tree->len)
        return error_set(err, ERR_INVALID, "a malformed answer arrived");
    count_wanted(connection, tree, wanted->data, progress);
    /* Before the end, the receiver sends nothing but the reason why it has failed. */
    for (size_t i = 0; i < tree->len && !connection_is_readable(connection, 0); i++) {
        const struct tree one = { &tree->entries[i], .len = 1 };
        if (wanted->data[i] && transfer_send(connection, source->root, &one, NULL, err) < 0)
            return -1;
    }
    return transfer_commit(connection, err);
}

/* Some file systems keep only microseconds, or whole seconds. */
static bool is_same_time(int64_t kept_ns, int64_t given_ns)
{
    int64_t unit_ns = kept_ns % SECOND_NS == 0 ? SECOND_NS : MICROSECOND_NS;
    return kept_ns / unit_ns == given_ns / unit_ns;
}

bool dir_sync_is_copy(const struct tree_entry *kept, const struct tree_entry *entry)
{
    return kept->kind == entry->kind && kept->size == entry->size &&
           is_same_time(kept->modified_ns, entry->modified_ns) &&
           text_equal(kept->target, entry->target);
}

static bool has_copy(const char *root, const char *path, const struct tree_entry *entry)
{
    AUTO(tree_free) struct tree found = { 0 };
    struct error absent;
    return tree_scan_one(root, path, &found, &absent) == 0 &&
           dir_sync_is_copy(found.entries, entry);
}

/* Every folder is wanted, since an entry is accepted only after the folders above it. A folder that
 * is missing counts as empty, even if a link in its place leads to files. */
static void mark_wanted(const struct transfer_target *target, const struct tree *tree,
                        struct buf *wanted)
{
    AUTO_FREE char *missing = NULL;
    for (size_t i = 0; i < tree->len; i++) {
        const struct tree_entry *entry = &tree->entries[i];
        const char *path = target->sole_name ? target->sole_name : entry->path;
        bool under_missing = missing && text_after(path, missing);
        bool is_there = !under_missing && has_copy(target->root, path, entry);
        if (entry->kind == TREE_FOLDER && !is_there && !under_missing) {
            free(missing);
            missing = xasprintf("%s/", path);
        }
        buf_addc(wanted, (char)(entry->kind == TREE_FOLDER || !is_there));
    }
}

int dir_sync_receive(struct connection *connection, const char *path,
                     struct dir_sync_progress *progress, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    bool is_folder;
    if (dir_sync_receive_listing(connection, &tree, &is_folder, err) < 0)
        return -1;
    assert(is_folder || tree.len == 1);

    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (is_folder && exists && !S_ISDIR(info.st_mode))
        return error_set(err, ERR_INVALID, "%s is a file, so a folder cannot be copied to it",
                         path);
    const char *name = base_name(path);
    AUTO_FREE char *parent = xasprintf("%.*s.", (int)(name - path), path);
    struct transfer_target target = { path, .durable = true, .atomic_files = true,
                                      .fails_at_once = true };
    if (!is_folder && (!*name || (exists && S_ISDIR(info.st_mode)))) {
        target.sole_name = tree.entries[0].path;
    } else if (!is_folder) {
        target.root = parent;
        target.sole_name = name;
    }

    AUTO(buf_free) struct buf wanted = { 0 };
    mark_wanted(&target, &tree, &wanted);
    struct message answer = { .type = MESSAGE_DATA, .data = { buf_str(&wanted), wanted.len } };
    if (fs_make_dirs(target.root, 0777, err) < 0 || connection_send(connection, &answer, err) < 0)
        return -1;
    count_wanted(connection, &tree, buf_str(&wanted), progress);
    return transfer_receive(connection, &target, err);
}
