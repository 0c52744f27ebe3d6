/* The control call for `cancel`, `pause`, and `resume` or `retry` with task numbers. */
#pragma once

#include "coordinator/api/call.h"
#include "coordinator/api_types/run_status.h"

/* {"command", "tasks", "now", "change_id", "by"}, where "tasks" is a word for task_list_parse().
 * Answers {"tasks", "is_driven", "is_released"}: the tasks that it has changed, in the same form,
 * whether the run goes on without a "resume", and whether it had stopped only for paused tasks that
 * are now all cancelled. The attachment is the caller's environment, with which it takes over a run
 * whose coordinator died if a task has to be stopped. */
api_write_fn api_steer_tasks;

/* If the run has stopped because its tasks are paused by hand, gives the status a reason that names
 * them. */
MUST_CHECK int api_steer_explain_stop(const struct loaded_run *run, struct run_status *status,
                                      struct error *err);
