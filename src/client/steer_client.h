/* The client's side of `cancel`, `pause`, and `resume` or `retry` with task numbers. */
#pragma once

#include "client/client.h"
#include "engine/steering/task_steering.h"
#include "model/task_list.h"

/* A zeroed one is empty. */
struct steer_outcome {
    json_t *rows;     /* an array for task_row_decode(), of the tasks that the command changed */
    bool is_driven;   /* the run goes on without being resumed */
    bool is_released; /* the run had stopped only for paused tasks, and has none left */
};

/* Has the coordinator carry out the command, and waits until the tasks that it stops have ended
 * their attempts. With `now`, those get no time to save. Call run_handle_check_owner() first. */
MUST_CHECK int steer_client_run(struct client *client, enum task_command command,
                                const struct task_list *tasks, bool now, struct steer_outcome *out,
                                struct error *err);

/* Resumes a run that a command has released, so that it comes to its end. */
MUST_CHECK int steer_client_resume(struct client *client, struct error *err);

void steer_outcome_free(struct steer_outcome *outcome);
DEFINE_AUTO_STRUCT(struct steer_outcome, steer_outcome_free)
