/* The name under which TensorBoard shows a task, such as "7_lr=0.01,layers=4". */
#pragma once

#include "coordinator/api_types/task_row.h"
#include "spec/spec.h"

#define TRIAL_NAME_MAX_BYTES 200

/* Returns the task's number, then its first item and the parameters that the space does not fix.
 * The name is valid UTF-8, and safe as the name of a folder. The caller frees it. */
NEVER_NULL char *trial_name_new(const struct space *space, int64_t task,
                                const struct task_inputs *inputs);
