/* Watches metric files that existed before the attempt, to tell whether the task rewrites one or
 * appends to it, even when the first rows come out the same. */
#pragma once

#include <sys/stat.h>

#include "agent/isolation/read_watch.h"

/* A zeroed struct watches nothing. */
struct preexisting_files {
    struct read_watch *reads;
    struct old_file *files;
    size_t len;
};

/* Call this before `reads` watches the file for any other purpose. Empty files, files on a
 * network file system, and files beyond a limit are ignored. */
void preexisting_files_watch(struct preexisting_files *old, struct read_watch *reads,
                             const char *path);

/* True if the task has truncated this file without reading it first. `old` may be NULL. */
bool preexisting_files_was_rewritten(const struct preexisting_files *old, const struct stat *info);

/* Call this only after the last use of `reads`, because closing the files looks like a read. */
void preexisting_files_free(struct preexisting_files *old);
