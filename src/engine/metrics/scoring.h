/* Computes a task's score from its journal, by the run's metric or by any other. */
#pragma once

#include "engine/state.h"

/* How to score. It borrows the query's strings and owns the choices. */
struct scoring {
    struct metric_query query;
    struct line_choice choice;
    struct line_choice fallback; /* the printed lines, if `choice` is a found file */
    bool maximize;
    bool use_last;
};

/* Returns the scoring by the run's own metric, or a zeroed one if the run has none. */
struct scoring scoring_of_run(const struct engine *engine);

void scoring_free(struct scoring *scoring);
DEFINE_AUTO_STRUCT(struct scoring, scoring_free)

/* Replaces `out` with the task's reports. The task's journal must be open. */
void scoring_find_series(const struct scoring *scoring, const struct task *task,
                         struct series *out);

/* Replaces `out` with the task's score, and `metrics` with its last values as JSON text. An
 * unfinished task with folds gets no score, since a mean over only some folds would mislead. */
void scoring_assess(const struct scoring *scoring, const struct task *task, struct assessment *out,
                    char **metrics);

/* Appends an explanation, with a remedy, of why a task that exited with 0 has no report. `unread`
 * says what stood in the place of the number, or is NULL. */
void scoring_explain_missing(const struct scoring *scoring, const char *unread,
                             const struct task *task, struct buf *out);
