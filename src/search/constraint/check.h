/* Tells what a constraint leaves to run. */
#pragma once

#include "search/task_source.h"

/* Fails with ERR_INVALID if no allowed configuration is known, or if those of a grid are too many
 * to count. The source must not be used then. Otherwise it warns of what the constraint leaves out
 * unexpectedly, unless `warnings` is NULL. It succeeds if there is no constraint. */
MUST_CHECK int constraint_check(const struct task_source *source, struct strlist *warnings,
                                struct error *err);

/* Returns a new object with the constraint's "text", and the numbers of "allowed" and of all
 * "combinations", each null if it is endless or unknown. Without a constraint it returns null. */
json_t *constraint_describe(const struct task_source *source);
