/* Reads a task's measures, which spec/sweep/standing.h defines.
 *
 * The lines of each metric are chosen by the rules for the run's own, and a change has the finished
 * tasks scored again. The first objective that a task reported more than once picks the epoch, by
 * its best report or its last, and the other metrics are read at that epoch. */
#pragma once

#include "engine/state.h"

/* Compares the task's lines with the run's choices, and tells the user of those that it settles.
 * The task's journal must be open. */
void measures_consider_lines(struct engine *engine, const struct task *task);

/* Returns the task's measures as new JSON text, or NULL if the run needs none. The task's journal
 * must be open. */
char *measures_read(const struct engine *engine, const struct task *task);

/* Stores them in the task's record. */
void measures_update(const struct engine *engine, struct task *task);

enum measures_fault {
    MEASURES_FINE,
    MEASURES_DIVERGED, /* an objective is not finite */
    MEASURES_MISSING,  /* it lacks an objective, or a metric of `require` that no task has given */
};

/* Checks the stored measures of a task that exited with 0, and explains a fault, with a remedy. */
enum measures_fault measures_check(const struct engine *engine, const struct task *task,
                                   struct buf *reason);

/* Returns a new JSON object, as run_line_choice_describe() does, for any objective but the first.
 */
json_t *measures_describe_source(const struct engine *engine, size_t objective);
