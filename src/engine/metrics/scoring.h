/* What a task's journal comes to, by the run's metric or by any other. */
#pragma once

#include "engine/state.h"

/* It borrows the query's texts, and owns the choices. */
struct scoring {
    struct metric_query query;
    struct line_choice choice;
    struct line_choice fallback; /* the printed lines, where the choice is a found file */
    bool maximize;
    bool use_last;
};

/* The run's own. */
struct scoring scoring_of_run(const struct engine *engine);

void scoring_free(struct scoring *scoring);
DEFINE_AUTO_STRUCT(struct scoring, scoring_free)

/* Replaces `out` with the task's reports. Its journal must be open. */
void scoring_find_series(const struct scoring *scoring, const struct task *task,
                         struct series *out);

/* Replaces `out`, and the JSON text in `metrics` with the last values. */
void scoring_assess(const struct scoring *scoring, const struct task *task, struct assessment *out,
                    char **metrics);

/* Adds why a task that ended well has no report. */
void scoring_explain_lack(const struct engine *engine, const struct task *task, struct buf *out);
