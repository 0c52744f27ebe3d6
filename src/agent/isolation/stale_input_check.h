/* Detects two ways in which the submitted folder can invalidate every trial: a file that is
 * linked rather than copied has changed, or a trial resumes from a leftover file of an earlier
 * manual run. */
#pragma once

#include "agent/runner/attempt_file_state.h"

/* Starts to watch the files that could be leftovers. */
void stale_input_check_start(struct attempt_files *files);

/* Fails if it finds either problem. It then sets `*cause`, and the error names the file and the
 * remedy. */
MUST_CHECK int stale_input_check_run(struct attempt_files *files, enum bad_folder_cause *cause,
                                     struct error *err);
