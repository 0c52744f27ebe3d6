/* Starts a coordinator in an image that holds nothing of drover. */
#pragma once

#include "base/error.h"

/* Unless `program_dir` exists, waits at `address` for a client to upload it. Then becomes that
 * program, with `arguments`, which end in NULL. It returns only on failure. */
MUST_CHECK int coordinator_boot_run(const char *address, const char *program_dir,
                                    char *const *arguments, struct error *err);
