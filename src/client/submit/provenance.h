/* What a revision records of where its code came from and what runs it; coordinator/revision.h
 * lists the fields. */
#pragma once

#include "client/submit/run_request.h"

/* How much of a digest or a commit is shown. */
#define PROVENANCE_DIGITS 12

/* Fills in the draft's `code_digest` and `provenance`. `current` is the draft that it revises, or
 * NULL. What the options do not read again stays as that has it. */
MUST_CHECK int provenance_record(struct run_request *run_request, const struct run_request *current,
                                 const struct run_request_options *options, struct error *err);

/* Says so if a run goes on with another interpreter than it had, or than this shell has. */
void provenance_tell_interpreter(const struct run_request *current,
                                 const struct run_request *run_request, const char *run);

/* Says so if the code in the run's folder is no longer that which its tasks get. */
void provenance_tell_of_edits(const struct run_request *current, const char *run);
