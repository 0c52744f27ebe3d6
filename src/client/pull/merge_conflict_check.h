/* Checks whether tasks' outputs can be merged into one tree. */
#pragma once

#include "client/pull/folder_download.h"

/* Fails with an ERR_CONFLICT that names the path and both tasks, if two outputs have the same path
 * and it is not a folder in both. */
MUST_CHECK int output_merge_check(const struct downloads *outputs, struct error *err);
