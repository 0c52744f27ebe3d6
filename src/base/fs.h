/* Files, folders and descriptors. Every descriptor opened here is close-on-exec. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/strlist.h"

/* Closes `*fd` unless it is -1, and sets it to -1. errno is preserved. */
void fd_close(int *fd);
#define AUTO_FD __attribute__((cleanup(fd_close)))

/* Returns `*fd` and sets it to -1, which moves ownership out of an AUTO_FD variable. */
int fd_steal(int *fd);

/* Closes every close-on-exec descriptor that is not in `kept`, as a fork that executes nothing
 * needs to. Returns false if they cannot be listed. */
MUST_CHECK bool fd_close_private(const int *kept, size_t kept_len);

/* Blocks until everything is written. Returns false and sets errno on failure. */
MUST_CHECK bool fd_write_all(int fd, const void *data, size_t len);

/* Returns a memfd that holds `data` and is positioned at its start, or -1 with errno set. `name`
 * appears in /proc. */
MUST_CHECK int fd_from_memory(const char *name, const void *data, size_t len);

DEFINE_AUTO(DIR, closedir)
DEFINE_AUTO(FILE, fclose)

/* Appends the file's contents to `out`. Fails with ERR_INVALID as soon as more than `limit`
 * bytes have been read. */
MUST_CHECK int fs_read(const char *path, size_t limit, struct buf *out, struct error *err);

/* Replaces the file atomically, so that a reader sees the old contents or the new. It does not
 * sync. */
MUST_CHECK int fs_replace(const char *path, const void *data, size_t len, struct error *err);

/* Makes the folder and any missing parents. */
MUST_CHECK int fs_make_dirs(const char *path, mode_t mode, struct error *err);

/* Appends the names in a folder, sorted by their bytes. */
MUST_CHECK int fs_list(const char *path, struct strlist *names, struct error *err);

/* Removes a file, or a folder and everything in it, including read-only parts. It follows no
 * link, and a missing path is not an error. */
MUST_CHECK int fs_remove(const char *path, struct error *err);

/* Like fs_remove(), but ignores errors. Use it where a failure only wastes space. */
void fs_discard(const char *path);

/* Waits until a file's contents, or a folder's entries, are on the disk. */
MUST_CHECK int fs_sync(const char *path, struct error *err);

/* True if fs_find_program() finds the program. */
bool fs_has_program(const char *name, const char *search_path, const char *folder);

/* Returns the executable that a shell in `folder` would run for `name`, or NULL. `search_path`
 * is the value of PATH, and may be NULL. The caller frees the result. */
char *fs_find_program(const char *name, const char *search_path, const char *folder);

/* True if the file system of `path` has almost no free space, or no free inodes. */
bool fs_is_full(const char *path);
