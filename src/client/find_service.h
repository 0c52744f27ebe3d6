/* Finds the service that running a file again updates. */
#pragma once

#include "client/submit/run_request.h"

/* That is one on the same profile with the name that --name or the file's `name` gives. A name that
 * drover chose, after the file's own or with a suffix, counts only for that very file. Leaves
 * `*out` NULL if there is none, and otherwise fills the empty `current` as run_request_recall()
 * does. */
MUST_CHECK int namesake_find(const char *name, const struct run_request_options *options,
                             struct run_request *run_request, struct client **out,
                             struct run_request *current, struct error *err);
