#include "agent/checkpoint/checkpoint_completeness.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path_glob_match.h"

bool checkpoint_completeness_is_log(const struct tree_entry *entry)
{
    static const char *const tables[] = { "*log*.txt", "*.csv", "*.jsonl" };
    return entry->kind == TREE_FILE && (private_copy_plan_is_log(entry->path) ||
                                        glob_match_name(tables, ARRAY_LEN(tables), entry->path));
}

bool checkpoint_completeness_may_be_log(const struct tree_entry *entry, int fd)
{
    char start[KIB];
    ssize_t got = commit_files_is_extra(entry->path) ? pread(fd, start, sizeof(start), 0) : -1;
    return got >= 0 && !memchr(start, '\0', (size_t)got);
}

static bool has_file(const struct tree *tree, bool with_extras)
{
    for (size_t i = 0; i < tree->len; i++)
        if (tree->entries[i].kind != TREE_FOLDER &&
            (with_extras || !commit_files_is_extra(tree->entries[i].path)))
            return true;
    return false;
}

bool checkpoint_completeness_has_file(const struct tree *tree)
{
    return has_file(tree, true);
}

bool checkpoint_completeness_has_checkpoint(const struct tree *tree)
{
    return has_file(tree, false);
}

static bool is_grown_log(const struct tree_entry *old, const struct tree_entry *now)
{
    return old->inode == now->inode && old->size < now->size && checkpoint_completeness_is_log(old);
}

static bool match(const struct tree *before, const struct tree *after, bool with_extras)
{
    size_t unmatched = 0;
    for (size_t i = 0; i < before->len; i++)
        unmatched += with_extras || !commit_files_is_extra(before->entries[i].path);
    for (size_t i = 0; i < after->len; i++) {
        const struct tree_entry *entry = &after->entries[i];
        if (!with_extras && commit_files_is_extra(entry->path))
            continue;
        const struct tree_entry *old = tree_find(before, entry->path);
        if (!tree_has_same(before, entry) && !(old && is_grown_log(old, entry)))
            return false;
        unmatched--;
    }
    return unmatched == 0;
}

bool checkpoint_completeness_match(const struct tree *before, const struct tree *after)
{
    return match(before, after, !checkpoint_completeness_has_checkpoint(after));
}

bool checkpoint_completeness_match_fully(const struct tree *before, const struct tree *after)
{
    return match(before, after, true);
}

/* A writer can set the mtime back, but not the ctime. The ctime also changes when a file is
 * renamed or deleted, so it is compared only for a file that is still at its path. */
bool checkpoint_completeness_file_is_intact(const char *path, const struct tree_entry *listed,
                                            int fd)
{
    struct tree_entry now = { 0 };
    struct stat info;
    if (fstat(fd, &info) < 0)
        return false;
    tree_describe_file(&info, &now);
    bool in_place = lstat(path, &info) == 0 && info.st_ino == now.inode;
    return is_grown_log(listed, &now) || (now.inode == listed->inode && now.size == listed->size &&
                                          now.modified_ns == listed->modified_ns &&
                                          (now.changed_ns == listed->changed_ns || !in_place));
}

bool checkpoint_completeness_has_non_log(const struct tree *tree)
{
    for (size_t i = 0; i < tree->len; i++)
        if (tree->entries[i].kind == TREE_FILE &&
            !checkpoint_completeness_is_log(&tree->entries[i]))
            return true;
    return false;
}

bool checkpoint_completeness_is_new_save_file(const struct tree *committed,
                                              const struct tree_entry *entry)
{
    return entry->kind == TREE_FILE && !tree_has_same(committed, entry) &&
           !checkpoint_completeness_is_log(entry);
}

struct save_size checkpoint_completeness_measure(const struct tree *committed,
                                                 const struct tree *now)
{
    struct save_size size = { 0 };
    bool with_extras = !checkpoint_completeness_has_checkpoint(now);
    for (size_t i = 0; i < now->len; i++) {
        const struct tree_entry *entry = &now->entries[i];
        if (checkpoint_completeness_is_new_save_file(committed, entry) &&
            (with_extras || !commit_files_is_extra(entry->path))) {
            size.files++;
            size.bytes += entry->size;
        }
    }
    return size;
}

static int open_entry(const struct commit_source *source, const struct tree_entry *entry)
{
    AUTO_FREE char *path = commit_files_locate(source, entry->path);
    return append_watch_open(source->appends, path);
}

/* The kernel refuses a read lease on a file that any process has open for writing. */
bool checkpoint_completeness_file_is_open(const struct commit_source *source,
                                          const struct tree_entry *entry)
{
    AUTO_FD int fd = open_entry(source, entry);
    if (fd < 0)
        return false;
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN;
    /* Closing a duplicated descriptor would not release the lease. */
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return false;
}

/* True for a text file that has only grown, unlike a save that overwrites the previous one. */
static bool is_appended_to(const struct commit_source *source, const struct tree *committed,
                           const struct tree_entry *entry)
{
    const struct tree_entry *old = tree_find(committed, entry->path);
    if (old && (old->inode != entry->inode || old->size > entry->size))
        return false;
    AUTO_FD int fd = open_entry(source, entry);
    return checkpoint_completeness_may_be_log(entry, fd);
}

bool checkpoint_completeness_is_writing(const struct commit_source *source,
                                        const struct tree *committed, const struct tree *now)
{
    for (size_t i = 0; i < now->len; i++) {
        const struct tree_entry *entry = &now->entries[i];
        if (checkpoint_completeness_is_new_save_file(committed, entry) &&
            checkpoint_completeness_file_is_open(source, entry) &&
            !is_appended_to(source, committed, entry))
            return true;
    }
    return false;
}

/* True if the marker has been rewritten since the commit, or does not cover `path`. */
static bool marker_is_current(const struct tree *committed, const struct tree_entry *marker,
                              const char *path)
{
    const char *slash = strrchr(marker->path, '/');
    size_t len = slash ? (size_t)(slash - marker->path) + 1 : 0;
    return strncmp(marker->path, path, len) != 0 || !tree_has_same(committed, marker);
}

bool checkpoint_completeness_has_stale_marker(const char *complete, const struct tree *committed,
                                              const struct tree *now)
{
    for (size_t i = 0; i < now->len && *complete; i++) {
        if (commit_files_is_extra(now->entries[i].path) ||
            !glob_match(complete, now->entries[i].path))
            continue;
        for (size_t j = 0; j < now->len; j++) {
            const struct tree_entry *entry = &now->entries[j];
            if (!commit_files_is_extra(entry->path) &&
                !marker_is_current(committed, &now->entries[i], entry->path) &&
                checkpoint_completeness_is_new_save_file(committed, entry) &&
                tree_find(committed, entry->path))
                return true;
        }
    }
    return false;
}
