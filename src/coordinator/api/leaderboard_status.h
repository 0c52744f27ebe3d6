/* The parts of a run's status and of its rows that belong to `metrics` and `require`. */
#pragma once

#include "coordinator/api_types/run_status.h"
#include "coordinator/loaded_run.h"

/* Fills in `metrics`, `front`, `require` and the measures of `best`, as far as the run has them. */
MUST_CHECK int leaderboard_status_describe(const struct loaded_run *run, struct run_status *status,
                                           struct error *err);

/* Sets `measures`, `excluded` and `on_front` in a row whose task, state and value are set. It
 * borrows `measures`, which may be NULL. A repeat is judged by its trial's means, once there are
 * any. */
void leaderboard_status_mark_row(const struct engine *engine, json_t *measures,
                                 struct field_storage *memory, struct task_row *row);
