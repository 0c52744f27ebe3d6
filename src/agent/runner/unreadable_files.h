/* Keeps one file that cannot be read from failing the delivery of all the others. */
#pragma once

#include <stdbool.h>

/* For a folder that nothing writes to any more: gives its owner the right to read what is in it.
 * Another user's file that stays unreadable is deleted, and named on `log_fd`. Returns true if it
 * changed anything. */
bool readable_ensure(const char *folder, int log_fd);
