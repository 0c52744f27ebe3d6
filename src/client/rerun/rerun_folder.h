/* The folders in which `drover rerun` works and leaves its files: HOME_RERUNS/RUN/TASK-N. Each is
 * locked for as long as its rerun lasts. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Makes a new folder with a work folder in it, and gives its path, which the caller frees. The lock
 * lasts until `*lock` is closed in every process. It also deletes what killed reruns of the run
 * have left, except the files that they kept. */
MUST_CHECK int rerun_folder_create(const char *run, int64_t task, char **path, int *lock,
                                   struct error *err);

/* Deletes the folders of all the run's reruns that have ended. */
void rerun_folder_remove_all(const char *run);
