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

/* Closes `*fd` unless it is -1, sets it to -1, and leaves errno alone. */
void fd_close(int *fd);
#define AUTO_FD __attribute__((cleanup(fd_close)))

/* Yields `*fd` and sets it to -1. */
int fd_steal(int *fd);

/* Blocks until all of it is written. False, with errno set, if it could not be. */
MUST_CHECK bool fd_write_all(int fd, const void *data, size_t len);

/* Makes a file in memory that holds `data`, to be read from its start. -1, with errno set, if it
 * could not. /proc shows `name`. */
MUST_CHECK int fd_holding(const char *name, const void *data, size_t len);

DEFINE_AUTO(DIR, closedir)
DEFINE_AUTO(FILE, fclose)

/* Appends the file to `out`. ERR_INVALID, as soon as that is known, if it exceeds `limit` bytes. */
MUST_CHECK int fs_read(const char *path, size_t limit, struct buf *out, struct error *err);

/* Replaces the file in one step, so that a reader sees the old contents or the new. */
MUST_CHECK int fs_replace(const char *path, const void *data, size_t len, struct error *err);

/* Makes the folder and any missing parents. */
MUST_CHECK int fs_make_dirs(const char *path, mode_t mode, struct error *err);

/* Appends the names in a folder, sorted by their bytes. */
MUST_CHECK int fs_list(const char *path, struct strlist *names, struct error *err);

/* Removes a file, or a folder and all in it, even read-only parts. It follows no link, and a
 * missing path is no error. */
MUST_CHECK int fs_remove(const char *path, struct error *err);

/* fs_remove() for leftovers, where a failure costs only space. */
void fs_discard(const char *path);

/* Waits until a file's contents, or a folder's entries, are on the disk. */
MUST_CHECK int fs_sync(const char *path, struct error *err);

/* True if a shell in `folder`, with this PATH, would find a file called `name` that it can run.
 * `search_path` may be NULL. */
bool fs_finds_program(const char *name, const char *search_path, const char *folder);

/* The path of that file, which the caller frees; or NULL. */
char *fs_find_program(const char *name, const char *search_path, const char *folder);

/* True if the disk that holds `path` has next to no room left. */
bool fs_is_full(const char *path);
