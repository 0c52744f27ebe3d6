#include "client/tensorboard/event_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file_tree.h"
#include "base/fs.h"
#include "base/path.h"
#include "base/path_glob_match.h"
#include "model/folder.h"

#define BLOCK_BYTES (64 * KIB)

/* The first record holds the time at which the file was begun. */
#define HEAD_BYTES 32

static enum tree_choice keep_event_files(void *context, const struct tree_entry *entry)
{
    (void)context;
    static const char *const names[] = { EVENT_FILE_NAMES };
    bool is_wanted = entry->kind == TREE_FILE && glob_match_name(names, 1, entry->path);
    return is_wanted || entry->kind == TREE_FOLDER ? TREE_KEEP : TREE_SKIP;
}

/* Returns the path without the folders into which drover has moved the file. */
static const char *path_as_written(const char *path)
{
    static const char *const added[] = { COMMIT_OUTPUT_PART, COMMIT_WORKING_PART,
                                         OUTPUT_WORKING_FOLDER, OUTPUT_SET_ASIDE };
    for (size_t i = 0; i < ARRAY_LEN(added); i++)
        if (path_is_below(path, added[i]))
            path = path_within(path, added[i]);
    return path;
}

static bool begin_alike(int first, int second)
{
    char heads[2][HEAD_BYTES];
    ssize_t first_len = pread(first, heads[0], HEAD_BYTES, 0);
    ssize_t second_len = pread(second, heads[1], HEAD_BYTES, 0);
    ssize_t len = MIN(first_len, second_len);
    return len <= 0 || memcmp(heads[0], heads[1], (size_t)len) == 0;
}

/* Two attempts that start in the same second may give different files the same name. */
static int open_copy(int source, const char *path, int *out, struct error *err)
{
    for (int number = 1;; number++) {
        AUTO_FREE char *own = number > 1 ? xasprintf("%s.%d", path, number) : xstrdup(path);
        AUTO_FD int copy = open(own, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        if (copy < 0)
            return error_errno(err, errno, "create %s", own);
        if (begin_alike(source, copy)) {
            *out = fd_steal(&copy);
            return 0;
        }
    }
}

static int extend_copy(const char *from, const char *to, struct error *err)
{
    AUTO_FD int source = open(from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_FD int copy = -1;
    if (source < 0)
        return errno == ENOENT ? 0 : error_errno(err, errno, "read %s", from);
    if (open_copy(source, to, &copy, err) < 0)
        return -1;
    char block[BLOCK_BYTES];
    ssize_t got;
    for (off_t at = lseek(copy, 0, SEEK_END); (got = pread(source, block, sizeof(block), at)) > 0;
         at += got)
        if (!fd_write_all(copy, block, (size_t)got))
            return error_errno(err, errno, "write %s", to);
    return got < 0 ? error_errno(err, errno, "read %s", from) : 0;
}

static int copy_one(struct event_source source, const char *path, const char *to, struct error *err)
{
    AUTO_FREE char *from = path_resolve(source.folder, path);
    AUTO_FREE char *copy = path_resolve(to, path_as_written(path));
    AUTO_FREE char *parent = xstrndup(copy, (size_t)(strrchr(copy, '/') - copy));
    if (fs_make_dirs(parent, 0700, err) < 0)
        return -1;
    return source.is_expendable && link(from, copy) == 0 ? 0 : extend_copy(from, copy, err);
}

int event_files_copy(struct event_source source, const char *to, struct error *err)
{
    AUTO(tree_free) struct tree tree = { 0 };
    if (tree_scan(source.folder, (struct tree_filter){ .choose = keep_event_files }, &tree, err) <
        0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    int count = 0;
    for (size_t i = 0; i < tree.len; i++) {
        const struct tree_entry *entry = &tree.entries[i];
        if (entry->kind != TREE_FILE)
            continue;
        AUTO_FREE char *original = source.code ? path_resolve(source.code, entry->path) : NULL;
        if (original && access(original, F_OK) == 0)
            continue;
        if (copy_one(source, entry->path, to, err) < 0)
            return -1;
        count++;
    }
    return count;
}
