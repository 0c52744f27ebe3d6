/* Tells whether a file has been truncated. A script that empties a file and writes the same lines
 * again leaves the very bytes of one that appends, and inotify reports both alike. But truncation
 * drops even the private copies of a file's pages, so a mark that is written to one goes with it.
 */
#pragma once

#include <stdbool.h>

/* Marks a file that is not empty. The mark keeps it open, whether or not `fd` is closed, until
 * truncation_unmark(). NULL on failure. */
char *truncation_mark(int fd);

bool truncation_has_happened(const char *mark);

void truncation_unmark(char *mark);
