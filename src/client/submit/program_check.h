/* Checks that the program which a command starts exists, before any task runs. */
#pragma once

#include "client/submit/run_request.h"
#include "spec/launch/program_detect.h"

/* True if the command names its program by a path or a module that lies inside the folder. */
bool program_check_is_in_folder(const struct program *program, const char *folder);

/* Adds a warning to the spec if tasks or `finish` will not find their program. It stays silent if
 * `prepare`, `install` or the image may supply the program. */
void program_check_warn(struct run_request *run_request);
