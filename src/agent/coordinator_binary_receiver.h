/* Starts a coordinator in an image that does not contain drover. */
#pragma once

#include "base/error.h"

/* If `program_dir` does not exist, listens at `address` until a client has uploaded it. Then
 * executes that program with the NULL-terminated `arguments`. Returns only on failure. */
MUST_CHECK int coordinator_boot_run(const char *address, const char *program_dir,
                                    char *const *arguments, struct error *err);
