#include "base/file_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"

/* The ioctl for a reflink. musl comes without the kernel's headers. */
#ifndef FICLONE
#define FICLONE _IOW(0x94, 9, int)
#endif
#define SMALLEST_CLONE_BYTES (64 * KIB)

static int64_t nanoseconds(struct timespec time)
{
    int64_t seconds = MAX(MIN(time.tv_sec, INT64_MAX / SECOND_NS - 1), 0);
    return seconds * SECOND_NS + time.tv_nsec;
}

static void entry_free(struct tree_entry *entry)
{
    free(entry->path);
    free(entry->target);
}
DEFINE_AUTO_STRUCT(struct tree_entry, entry_free)

void tree_describe_file(const struct stat *info, struct tree_entry *entry)
{
    entry->kind = TREE_FILE;
    entry->size = info->st_size;
    entry->modified_ns = nanoseconds(info->st_mtim);
    entry->changed_ns = nanoseconds(info->st_ctim);
    entry->inode = info->st_ino;
}

/* Returns false and sets errno on failure. A special file gives ENOENT. */
static bool describe(int folder_fd, const char *name, struct tree_entry *entry)
{
    struct stat info;
    if (fstatat(folder_fd, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    entry->mode = info.st_mode & 0777;
    if (S_ISDIR(info.st_mode)) {
        entry->kind = TREE_FOLDER;
    } else if (S_ISREG(info.st_mode)) {
        tree_describe_file(&info, entry);
    } else if (S_ISLNK(info.st_mode)) {
        char target[PATH_MAX];
        ssize_t len = readlinkat(folder_fd, name, target, sizeof(target));
        if (len < 0)
            return false;
        entry->kind = TREE_LINK;
        entry->target = xstrndup(target, (size_t)len);
    } else {
        errno = ENOENT;
        return false;
    }
    return true;
}

static char *join(const char *first, const char *second)
{
    size_t first_len = strlen(first);
    size_t second_size = strlen(second) + 1;
    char *joined = xmalloc(first_len + second_size);
    memcpy(mempcpy(joined, first, first_len), second, second_size);
    return joined;
}

/* `prefix` is empty, or a folder's path with a trailing slash. A private directory is scanned
 * several times per attempt, so this avoids formatting or resolving a full path for each entry. */
static int scan_folder(const char *root, const char *prefix, struct tree_filter filter,
                       struct tree *tree, struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/%s", root, prefix);
    AUTO(strlist_free) struct strlist names = { 0 };
    if (fs_list(folder, &names, err) < 0)
        return err->kind == ERR_NOT_FOUND && *prefix ? 0 : -1;

    AUTO_FD int fd = -1;
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        AUTO(entry_free) struct tree_entry entry = { .path = join(prefix, name) };
        if (fd < 0)
            fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (fd < 0 || !describe(fd, name, &entry)) {
            if (errno != ENOENT)
                return error_errno(err, errno, "read %s%s", folder, name);
            tree->is_partial = true;
            continue;
        }
        enum tree_choice choice = filter.choose ? filter.choose(filter.context, &entry) : TREE_KEEP;
        if (choice == TREE_SKIP)
            continue;
        if (tree->len == TREE_MAX_ENTRIES)
            return error_set(err, ERR_INVALID, "%s holds more than %d files", root,
                             TREE_MAX_ENTRIES);
        if (choice == TREE_AS_LINK) {
            free(entry.target);
            entry = (struct tree_entry){ entry.path, join(folder, name), .kind = TREE_LINK };
        }
        bool descends = entry.kind == TREE_FOLDER && choice != TREE_NO_DESCEND;
        AUTO_FREE char *inner = descends ? xasprintf("%s/", entry.path) : NULL;
        PUSH(tree->entries, tree->len, entry);
        entry = (struct tree_entry){ 0 };
        if (!inner)
            continue;
        close(fd); /* A deep tree would use up the descriptors. */
        fd = -1;
        if (scan_folder(root, inner, filter, tree, err) < 0)
            return -1;
    }
    return 0;
}

int tree_scan(const char *root, struct tree_filter filter, struct tree *tree, struct error *err)
{
    return scan_folder(root, "", filter, tree, err);
}

int tree_scan_one(const char *root, const char *path, struct tree *tree, struct error *err)
{
    AUTO_FREE char *full_path = xasprintf("%s/%s", root, path);
    struct tree_entry entry = { 0 };
    if (!describe(AT_FDCWD, full_path, &entry))
        return error_errno(err, errno, "read %s", full_path);
    entry.path = xstrdup(path);
    PUSH(tree->entries, tree->len, entry);
    return 0;
}

/* In the tree's order a slash sorts before every byte of a name. */
static int sort_key(char c)
{
    return c == '\0' ? 0 : c == '/' ? 1 : (unsigned char)c + 1;
}

static int compare_to_entry(const void *key, const void *entry)
{
    const char *a = key;
    const char *b = ((const struct tree_entry *)entry)->path;
    for (; *a && *a == *b; a++)
        b++;
    return sort_key(*a) - sort_key(*b);
}

const struct tree_entry *tree_find(const struct tree *tree, const char *path)
{
    if (tree->len == 0)
        return NULL;
    return bsearch(path, tree->entries, tree->len, sizeof(struct tree_entry), compare_to_entry);
}

bool tree_has_same(const struct tree *tree, const struct tree_entry *entry)
{
    const struct tree_entry *other = tree_find(tree, entry->path);
    return other && other->kind == entry->kind && other->size == entry->size &&
           other->modified_ns == entry->modified_ns && other->changed_ns == entry->changed_ns &&
           other->inode == entry->inode && text_equal(other->target, entry->target);
}

bool tree_equal(const struct tree *a, const struct tree *b)
{
    if (a->len != b->len)
        return false;
    for (size_t i = 0; i < a->len; i++)
        if (!tree_has_same(b, &a->entries[i]))
            return false;
    return true;
}

void tree_make_links_relative(struct tree *tree, const char *root)
{
    for (size_t i = 0; i < tree->len; i++) {
        struct tree_entry *entry = &tree->entries[i];
        const char *inside = entry->target ? text_after(entry->target, root) : NULL;
        if (!inside || *inside != '/')
            continue;
        inside += strspn(inside, "/");
        struct buf target = { 0 };
        for (const char *slash = strchr(entry->path, '/'); slash; slash = strchr(slash + 1, '/'))
            buf_adds(&target, "../");
        buf_adds(&target, *inside ? inside : ".");
        free(entry->target);
        entry->target = buf_steal(&target);
    }
}

void tree_add(struct tree *tree, const char *prefix, const struct tree_entry *entry)
{
    struct tree_entry copy = *entry;
    copy.path = xasprintf("%s%s", prefix, entry->path);
    copy.target = entry->target ? xstrdup(entry->target) : NULL;
    PUSH(tree->entries, tree->len, copy);
}

void tree_truncate(struct tree *tree, size_t len)
{
    while (tree->len > len)
        entry_free(&tree->entries[--tree->len]);
}

static int compare_entries(const void *a, const void *b)
{
    return compare_to_entry(((const struct tree_entry *)a)->path, b);
}

void tree_sort(struct tree *tree)
{
    if (tree->len > 0)
        qsort(tree->entries, tree->len, sizeof(struct tree_entry), compare_entries);
}

void tree_move(struct tree *to, struct tree *from)
{
    tree_free(to);
    *to = *from;
    *from = (struct tree){ 0 };
}

void tree_clone(struct tree *to, const struct tree *from)
{
    tree_free(to);
    for (size_t i = 0; i < from->len; i++)
        tree_add(to, "", &from->entries[i]);
}

void tree_free(struct tree *tree)
{
    for (size_t i = 0; i < tree->len; i++)
        entry_free(&tree->entries[i]);
    free(tree->entries);
    *tree = (struct tree){ 0 };
}

int tree_create(const char *root, const struct tree_entry *entry, int *fd, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", root, entry->path);
    struct stat info;
    bool made = false;
    *fd = -1;
    unlink(path);
    switch (entry->kind) {
    case TREE_FOLDER:
        made = mkdir(path, entry->mode | 0700) == 0 ||
               (errno == EEXIST && lstat(path, &info) == 0 && S_ISDIR(info.st_mode));
        break;
    case TREE_FILE:
        *fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode | 0400);
        made = *fd >= 0;
        break;
    case TREE_LINK:
        made = symlink(entry->target, path) == 0;
        break;
    }
    return made ? 0 : error_errno(err, errno, "create %s", path);
}

void tree_finish_file(int fd, const struct tree_entry *entry)
{
    struct timespec time = { entry->modified_ns / SECOND_NS, entry->modified_ns % SECOND_NS };
    futimens(fd, (struct timespec[]){ time, time });
}

static int copy_from(const char *path, const char *to, const struct tree_entry *entry,
                     struct error *err)
{
    AUTO_FD int out = -1;
    if (tree_create(to, entry, &out, err) < 0)
        return -1;
    if (out < 0)
        return 0;
    AUTO_FD int in = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t copied = in < 0 ? -1 : 1;
    if (in >= 0 && entry->size >= SMALLEST_CLONE_BYTES && ioctl(out, FICLONE, in) == 0)
        copied = 0;
    while (copied > 0)
        copied = sendfile(out, in, NULL, GIB);
    if (copied < 0)
        return error_errno(err, errno, "copy %s", path);
    tree_finish_file(out, entry);
    return 0;
}

int tree_copy(const char *from, const char *to, const struct tree_entry *entry, struct error *err)
{
    AUTO_FREE char *path = xasprintf("%s/%s", from, entry->path);
    return copy_from(path, to, entry, err);
}

int tree_link_or_copy(const char *path, const char *to, const struct tree_entry *entry,
                      struct error *err)
{
    AUTO_FREE char *new_path = xasprintf("%s/%s", to, entry->path);
    if (entry->kind == TREE_FILE && link(path, new_path) == 0)
        return 0;
    return copy_from(path, to, entry, err);
}
