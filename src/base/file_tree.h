/* A recursive listing of a folder (subfolders, regular files and symbolic links), and functions
 * that recreate its entries elsewhere. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

#define TREE_MAX_ENTRIES 1000000

/* These values are sent between processes. Add new ones, but never renumber. */
enum tree_kind {
    TREE_FOLDER = 0,
    TREE_FILE = 1,
    TREE_LINK = 2,
};

struct tree_entry {
    char *path;   /* relative to the root */
    char *target; /* a link's target; otherwise NULL */
    enum tree_kind kind;
    uint32_t mode; /* the permission bits */
    int64_t size;  /* the size, times and inode are 0 except for regular files */
    int64_t modified_ns;
    int64_t changed_ns;
    uint64_t inode;
};

/* Entries are in depth-first order: each folder before its contents, and names in byte order. A
 * zeroed tree is empty. */
struct tree {
    struct tree_entry *entries;
    size_t len;
    /* the scan left out a special file, such as a FIFO, or an entry that vanished */
    bool is_partial;
};

enum tree_choice {
    TREE_KEEP,
    TREE_SKIP,       /* leave out the entry and everything under it */
    TREE_AS_LINK,    /* list a symbolic link to the entry instead */
    TREE_NO_DESCEND, /* list the entry, but nothing under it */
};

struct tree_filter {
    /* Called for each entry, in the tree's order. If it is NULL, everything is kept. */
    enum tree_choice (*choose)(void *context, const struct tree_entry *entry);
    void *context;
};

/* Lists `root` into the empty `tree`. Special files and entries that vanish during the scan are
 * left out. Fails with ERR_INVALID beyond TREE_MAX_ENTRIES. */
MUST_CHECK int tree_scan(const char *root, struct tree_filter filter, struct tree *tree,
                         struct error *err);

/* Appends the entry at `path`, without what is under it. */
MUST_CHECK int tree_scan_one(const char *root, const char *path, struct tree *tree,
                             struct error *err);

/* Sets the entry's kind, size, times and inode from the stat() of a regular file. */
void tree_describe_file(const struct stat *info, struct tree_entry *entry);

/* Returns the entry at `path`, or NULL. The tree must be sorted. */
const struct tree_entry *tree_find(const struct tree *tree, const char *path);

/* True if `tree` has an entry with the same path, kind, target, size, times and inode. */
bool tree_has_same(const struct tree *tree, const struct tree_entry *entry);

bool tree_equal(const struct tree *a, const struct tree *b);

/* Rewrites absolute links to places under `root` as relative links, so that they still work
 * after the tree has moved. */
void tree_make_links_relative(struct tree *tree, const char *root);

/* Appends a copy of the entry with `prefix` before its path. The prefix is "" or ends in a
 * slash. */
void tree_add(struct tree *tree, const char *prefix, const struct tree_entry *entry);

/* Keeps only the first `len` entries. */
void tree_truncate(struct tree *tree, size_t len);

/* Restores the tree's order after entries were appended. */
void tree_sort(struct tree *tree);

/* Replaces the contents of `to`, and leaves `from` empty. */
void tree_move(struct tree *to, struct tree *from);

/* Replaces the contents of `to`. */
void tree_clone(struct tree *to, const struct tree *from);

/* Leaves the tree empty. */
void tree_free(struct tree *tree);
DEFINE_AUTO_STRUCT(struct tree, tree_free)

/* Creates one entry under `root`, replacing any file or link there. For a regular file, the
 * caller writes the contents to `*fd`, calls tree_finish_file() and closes it. Otherwise `*fd`
 * is -1. */
MUST_CHECK int tree_create(const char *root, const struct tree_entry *entry, int *fd,
                           struct error *err);

/* Sets the file's modification time to the entry's. */
void tree_finish_file(int fd, const struct tree_entry *entry);

/* Copies one entry from the root `from` to the root `to`. */
MUST_CHECK int tree_copy(const char *from, const char *to, const struct tree_entry *entry,
                         struct error *err);

/* Like tree_copy(), but `path` is the source's full path, and a regular file is hard-linked if
 * the file system allows. Use it only for a source that will not be written again. */
MUST_CHECK int tree_link_or_copy(const char *path, const char *to, const struct tree_entry *entry,
                                 struct error *err);
