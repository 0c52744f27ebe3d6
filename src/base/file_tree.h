/* A listing of everything under a folder: folders, regular files and symbolic links. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

#define TREE_MAX_ENTRIES 1000000

/* The values travel between programs: add, never renumber. */
enum tree_kind {
    TREE_FOLDER = 0,
    TREE_FILE = 1,
    TREE_LINK = 2,
};

struct tree_entry {
    char *path;   /* from the root */
    char *target; /* of a link; otherwise NULL */
    enum tree_kind kind;
    uint32_t mode; /* the permission bits */
    int64_t size;  /* this and the rest are 0 for all but files */
    int64_t modified_ns;
    int64_t changed_ns;
    uint64_t inode;
};

/* Depth first, each folder before its contents, names in byte order. A zeroed tree is empty. */
struct tree {
    struct tree_entry *entries;
    size_t len;
    bool is_partial; /* a scan left out a FIFO, a socket or the like, or an entry that vanished */
};

enum tree_choice {
    TREE_KEEP,
    TREE_SKIP,    /* leave it out, with all under it */
    TREE_AS_LINK, /* list a link to it in its place */
    TREE_CLOSED,  /* list it, but nothing under it */
};

struct tree_filter {
    /* Sees the entries in the tree's order. NULL keeps everything. */
    enum tree_choice (*choose)(void *context, const struct tree_entry *entry);
    void *context;
};

/* Fills the empty `tree`. Entries that vanish meanwhile, sockets and the like are left out. */
MUST_CHECK int tree_scan(const char *root, struct tree_filter filter, struct tree *tree,
                         struct error *err);

/* Appends the one entry at `path`, without what is under it. */
MUST_CHECK int tree_scan_one(const char *root, const char *path, struct tree *tree,
                             struct error *err);

/* Sets the kind, size, times and inode that a listing would give this regular file. */
void tree_describe_file(const struct stat *info, struct tree_entry *entry);

/* The entry at `path`, or NULL. */
const struct tree_entry *tree_find(const struct tree *tree, const char *path);

/* True if `tree` lists the very same entry: for a file, one that nothing has touched. */
bool tree_has_same(const struct tree *tree, const struct tree_entry *entry);

bool tree_equal(const struct tree *a, const struct tree *b);

/* Makes relative each link that names a place under `root` by its full path, so that it still leads
 * there once the tree has moved. */
void tree_relate_links(struct tree *tree, const char *root);

/* Appends a copy of the entry, under `prefix`, which is "" or ends in a slash. */
void tree_add(struct tree *tree, const char *prefix, const struct tree_entry *entry);

/* Keeps only the first `len` entries. */
void tree_truncate(struct tree *tree, size_t len);

/* Puts entries that were appended into the tree's order. */
void tree_sort(struct tree *tree);

/* Replaces the contents of `to`, and leaves `from` empty. */
void tree_move(struct tree *to, struct tree *from);

/* Replaces the contents of `to`. */
void tree_clone(struct tree *to, const struct tree *from);

/* Leaves the tree empty. */
void tree_free(struct tree *tree);
DEFINE_AUTO_STRUCT(struct tree, tree_free)

/* Makes one entry under `root`, in place of any file or link there. For a file, `*fd` is open for
 * its contents, and tree_finish_file() comes after them; otherwise it is -1. */
MUST_CHECK int tree_create(const char *root, const struct tree_entry *entry, int *fd,
                           struct error *err);

/* Gives the file its listed time. */
void tree_finish_file(int fd, const struct tree_entry *entry);

/* Copies one entry from under one root to under another. */
MUST_CHECK int tree_copy(const char *from, const char *to, const struct tree_entry *entry,
                         struct error *err);

/* As tree_copy(), but from the entry's own full path, and a file shares its contents where the file
 * system allows: so only for one that will not change there again. */
MUST_CHECK int tree_share_file(const char *path, const char *to, const struct tree_entry *entry,
                               struct error *err);
