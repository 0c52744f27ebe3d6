/* Keeps one unreadable file from failing the upload of all the others. */
#pragma once

#include <stdbool.h>

/* Makes everything in the folder readable by its owner. Nothing may be writing there. Another
 * user's file that stays unreadable is deleted, with a warning on `log_fd`. Returns true if
 * anything may have changed. */
bool unreadable_files_fix(const char *folder, int log_fd);
