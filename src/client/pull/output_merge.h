/* Finds out whether tasks' outputs can share one tree. */
#pragma once

#include "client/pull/fetch.h"

/* ERR_CONFLICT, naming the path and both tasks, if two of the listed outputs have a path that is
 * not a folder in both. */
MUST_CHECK int output_merge_check(const struct downloads *outputs, struct error *err);
