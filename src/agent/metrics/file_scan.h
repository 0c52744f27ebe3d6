/* Lists the files under a folder that may hold metrics, judging by their names alone. */
#pragma once

#include "base/strlist.h"

/* Limits for one folder. If it has more files of a kind than this, they are taken for data. */
#define FILE_SCAN_MAX_BY_FORMAT 32
#define FILE_SCAN_MAX_BY_NAME 2000

/* The limit for the whole scan, separately for each kind. */
#define FILE_SCAN_MAX_FILES 4000

/* Appends the paths, relative to `root`. Files named like metrics come first, and numbers in
 * names sort numerically. Links are not followed. */
void file_scan_list(const char *root, struct strlist *paths);
