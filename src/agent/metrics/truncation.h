/* Detects whether a file has been truncated. A script that empties a file and writes the same
 * lines again leaves the same bytes as one that appends, and inotify reports both alike. But
 * truncation drops even privately mapped copies of a file's pages, so a mark written to such a
 * page disappears. */
#pragma once

#include <stdbool.h>

/* Marks a non-empty file. The mapping keeps the file open until truncation_unmark(), even if
 * `fd` is closed. Returns NULL on failure. */
char *truncation_mark(int fd);

bool truncation_has_happened(const char *mark);

void truncation_unmark(char *mark);
