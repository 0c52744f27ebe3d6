/* The run's choice of the lines that its metric is read from. Running tasks improve the choice, and
 * the first task that exits with 0 settles it. After that, only clearly better lines replace it.
 * Every change causes the finished tasks to be scored again. */
#pragma once

#include "engine/metrics/scoring.h"

/* A run has two choices, because a found file may give the score but never changes what early
 * stopping counts. */
enum choice_purpose {
    FOR_SCORE,
    FOR_RUNGS,
};

/* Returns the query for the run's metric. It borrows from the spec. */
struct metric_query run_line_choice_query(const struct engine *engine, enum choice_purpose purpose);

/* Returns a copy of the run's choice, which the caller frees. */
struct line_choice run_line_choice_get(const struct engine *engine, enum choice_purpose purpose);

/* True if the metric is printed only at a trial's end, as Lightning prints it, while a file has its
 * curve. No trial then reaches a rung, but that curve is followed, since it shows how far an
 * interrupted trial got. */
bool run_line_choice_lacks_rungs(const struct engine *engine);

/* Compares the task's best lines with the run's choice. Returns true if that changed the choice. */
bool run_line_choice_consider(struct engine *engine, const struct task *task, bool has_ended_well);

/* Chooses the lines for a metric other than the run's, from one task after another, without
 * changing the run. Start one zeroed, and free `ambiguous` at the end. */
struct run_line_choice_search {
    int64_t task;                     /* that the choice is from, or 0 */
    bool is_final;                    /* that task exited with 0 */
    struct ambiguous_lines ambiguous; /* in that task */
};

/* Replaces the choices in `scoring` if the task has better lines for its query. Returns false if
 * the task has no such lines at all. */
bool run_line_choice_search_add(struct run_line_choice_search *search, struct scoring *scoring,
                                const struct task *task);

/* True if better lines than those chosen for the rungs may be about to appear. */
bool run_line_choice_is_provisional(const struct engine *engine, const struct task *task);

/* True if the run waits for the user to choose the lines, and this task's lines are ambiguous. */
bool run_line_choice_is_ambiguous(const struct engine *engine, const struct task *task);

/* Asks for the finished tasks to be scored again, if there are any. */
void run_line_choice_rescore(struct engine *engine);

/* Tells the user where a metric is read from. */
void run_line_choice_notice(struct engine *engine, const char *name,
                            const struct line_choice *choice);

/* Tells the user about the run's choice, once. */
void run_line_choice_announce(struct engine *engine);

/* Forgets the choice after the metric has changed, and asks for the tasks to be scored again. */
void run_line_choice_reset(struct run_record *run);

/* Returns a new JSON object for `status` that says where a choice reads from, or JSON null. */
json_t *run_line_choice_describe(const struct line_choice *choice);
