/* Lists the files in a folder that may hold metrics, going by their names alone. */
#pragma once

#include "base/strlist.h"

/* Of the files in one folder: with more of a kind than this, they are a script's data. */
#define FILE_SCAN_MAX_BY_FORMAT 32
#define FILE_SCAN_MAX_BY_NAME 2000

/* In all, of each of the two kinds. */
#define FILE_SCAN_MAX_FILES 4000

/* Appends their paths from `root`: those with telling names first, and numbers in their order. It
 * follows no link. */
void file_scan_list(const char *root, struct strlist *paths);
