/* Watches the files of metrics that were there before the attempt, to tell one that the task writes
 * anew from one that it adds to, even where the first rows come out the same. */
#pragma once

#include <sys/stat.h>

#include "agent/isolation/read_watch.h"

/* A zeroed one watches nothing. */
struct preexisting_files {
    struct read_watch *reads;
    struct old_file *files;
    size_t len;
};

/* Call before `reads` watches the file for any other purpose. It passes over an empty file, one on
 * a network file system, and all beyond a limit. */
void preexisting_files_watch(struct preexisting_files *old, struct read_watch *reads,
                             const char *path);

/* True if the task has truncated this file without reading it first. `old` may be NULL. */
bool preexisting_files_is_new(const struct preexisting_files *old, const struct stat *info);

/* This closes the files, so call it once `reads` is of no more use. */
void preexisting_files_free(struct preexisting_files *old);
