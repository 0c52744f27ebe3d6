/* The control call of `drover add`. See engine/steering/added_tasks.h. */
#pragma once

#include "coordinator/api/call.h"

/* The most tasks that one call may make, since they all stay in memory until they have run. */
#define ADD_MAX_TASKS 10000

/* {"words", "change_id", "by"}: adds a trial whose NAME=VALUE pairs the words are, or a queue's
 * items, and resumes the run if no coordinator drives it. The attachment is as for "resume", with
 * no submission.
 *
 * Answers {"first", "count"} for the new tasks' ids, and for a trial its "params" and their "text".
 * "warnings" is there if the run was resumed. */
api_write_fn api_add;
