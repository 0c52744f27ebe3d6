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

struct metric_query lines_query(const struct ledger *ledger, enum purpose purpose);

/* The caller frees it. */
struct line_choice lines_choice(const struct ledger *ledger, enum purpose purpose);

/* As validation lines are, which a short trial never got to. */
bool lines_are_clearly_better(const struct line_choice *a, const struct line_choice *b);

/* Weighs the task's lines against the choice. True if that has changed. */
bool lines_consider(struct ledger *ledger, const struct task *task, bool has_ended_well);

/* True if better lines than those for the rungs may be just about to come. */
bool lines_are_doubtful(const struct ledger *ledger, const struct task *task);

/* True if the run waits to be told which lines to read, and this task's are among the causes. */
bool lines_are_ambiguous(const struct ledger *ledger, const struct task *task);

/* Tells the user of the choice, unless that has been done. */
void lines_announce(struct ledger *ledger);

/* For a run whose metric has changed. */
void lines_reset(struct run_record *run);

/* A new object for `status`, or null: where a choice reads from. */
json_t *lines_describe(const struct line_choice *choice);
