/* Decides between a run's earlier --set options and later edits of its file. The more recent of the
 * two wins. */
#pragma once

#include "client/submit/run_request.h"

/* For a request whose file has been read again: moves each setting that would hide a later edit to
 * `dropped_settings`. */
void set_option_precedence_drop_outdated(struct run_request *run_request,
                                         const struct run_request *current);

/* For a request whose file has not been read again: records the file's current digest for the
 * settings from index `first` on. */
void set_option_precedence_note_file(struct run_request *run_request, size_t first);
