/* Detects and reports a run whose SQLite file is missing, empty, truncated or malformed. The run's
 * outputs and checkpoints are plain folders and survive that, so each ERR_DAMAGED says where they
 * are. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Checks the file without SQLite, which would take an empty file for a new one and delete its
 * write-ahead log. A folder in which no run has begun passes. A process that has the store open
 * must not call this. */
MUST_CHECK int corruption_check(const char *run_dir, struct error *err);

/* True if the folder has something that only a run that has begun leaves there. */
bool corruption_run_has_begun(const char *run_dir);

/* Sets ERR_DAMAGED for a `problem` such as "is empty", and returns -1. */
int corruption_report(const char *store_path, const char *problem, struct error *err);
