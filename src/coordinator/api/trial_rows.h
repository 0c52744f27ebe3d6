/* Makes one row of results for a trial that has repeats, from the rows of its tasks. */
#pragma once

#include "coordinator/api_types/task_row.h"
#include "engine/batch/trials.h"

/* Sets the fields of a task's row that describe its trial, which go by the run's own metric. */
void trial_rows_annotate(const struct engine *engine, struct task_row *row);

/* Returns the tasks that stand for the trial as a new array of ids, which is never empty. They are
 * its repeats, or its first task if it has none. */
json_t *trial_rows_list_tasks(const struct spec *spec, const struct repeated_trial *trial);

/* Returns a new encoded row. `rows` has the encoded row of each task that trial_rows_list_tasks()
 * gives, which may be scored by any metric. Each number in the result is the mean of theirs. */
json_t *trial_rows_merge(const struct engine *engine, const struct repeated_trial *trial,
                         const json_t *rows);
