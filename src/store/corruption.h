/* A run whose SQLite file is missing, empty, cut short or malformed. Its outputs and checkpoints
 * are plain folders, so they survive that, and each ERR_DAMAGED says where they are. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Looks at the file without SQLite, which would take an empty one for new and delete its log. A
 * folder in which no run has begun passes. Not for a process that has the store open. */
MUST_CHECK int corruption_check(const char *run_dir, struct error *err);

/* True if the folder has something that only a run that has begun leaves there. */
bool corruption_run_has_begun(const char *run_dir);

/* Makes the ERR_DAMAGED for a `flaw` such as "is empty", and returns -1. */
int corruption_report(const char *store_path, const char *flaw, struct error *err);
