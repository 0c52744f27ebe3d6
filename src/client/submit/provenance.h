/* Records where a revision's code came from and what runs it. coordinator/loaded_revision.h lists
 * the fields. */
#pragma once

#include "client/submit/run_request.h"

/* How much of a digest or a commit is shown. */
#define PROVENANCE_DIGITS 12

/* Fills in the request's `code_digest` and `provenance`. `current` is the revision that it
 * replaces, or NULL. Whatever the options do not read again is kept from `current`. */
MUST_CHECK int provenance_record(struct run_request *run_request, const struct run_request *current,
                                 const struct run_request_options *options, struct error *err);

/* Prints a note if the run will use another interpreter than before, or than this shell would. */
void provenance_print_interpreter_change(const struct run_request *current,
                                         const struct run_request *run_request, const char *run);

/* Prints a note if the code in the run's folder has changed since it was submitted. */
void provenance_print_code_change(const struct run_request *current, const char *run);
