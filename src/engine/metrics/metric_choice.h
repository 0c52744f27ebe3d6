/* The run's choice of the lines that give its metric. Running tasks improve it, and the first that
 * ends well settles it. After that only clearly better lines change it. Each change has the
 * finished tasks scored anew. */
#pragma once

#include "engine/state.h"

/* A found file gives the score, but rungs count what they would without it. */
enum purpose {
    FOR_SCORE,
    FOR_RUNGS,
};

struct metric_query metric_choice_query(const struct engine *engine, enum purpose purpose);

/* The caller frees it. */
struct line_choice metric_choice_choice(const struct engine *engine, enum purpose purpose);

/* As validation lines are, which a short trial never got to. */
bool metric_choice_are_clearly_better(const struct line_choice *a, const struct line_choice *b);

/* Weighs the task's lines against the choice. True if that has changed. */
bool metric_choice_consider(struct engine *engine, const struct task *task, bool has_ended_well);

/* True if better lines than those for the rungs may be just about to come. */
bool metric_choice_are_doubtful(const struct engine *engine, const struct task *task);

/* True if the run waits to be told which lines to read, and this task's are among the causes. */
bool metric_choice_are_ambiguous(const struct engine *engine, const struct task *task);

/* Tells the user of the choice, unless that has been done. */
void metric_choice_announce(struct engine *engine);

/* For a run whose metric has changed. */
void metric_choice_reset(struct run_record *run);

/* A new object for `status`, or null: where a choice reads from. */
json_t *metric_choice_describe(const struct line_choice *choice);
