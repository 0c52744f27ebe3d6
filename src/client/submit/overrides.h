/* Decides between a run's earlier --set options and its edited file: the later one holds. */
#pragma once

#include "client/submit/run_request.h"

/* For a draft whose file has been read again: moves to `dropped_settings` each setting that would
 * hide an edit made since it was given. */
void overrides_drop_outdated(struct run_request *run_request, const struct run_request *current);

/* For a draft whose file has not: notes how the file is now, for the settings from `first` on. */
void overrides_note_file(struct run_request *run_request, size_t first);
