/* Scores tasks again from their journals after the metric or the choice of lines has changed.
 * Nothing is trained again. Unlike the rest of the engine, this reads and writes the store. */
#pragma once

#include "engine/state.h"
#include "store/store.h"

/* Scores all tasks again if the run's record asks for it. It saves as it goes, and is safe to
 * repeat after a crash. Fails only if the store does. */
MUST_CHECK int rescore_if_due(struct engine *engine, struct store *store, struct error *err);

/* Parses the task's stored log under the run's current rules, and replaces the printed rows of its
 * open journal with the result. The journal is left alone if a part of the log is missing. */
MUST_CHECK int rescore_read_log(const struct engine *engine, struct store *store, struct task *task,
                                struct error *err);

/* Returns a new JSON string with the likeliest `metric.name` by which an unscored task could be
 * scored, or "NAME" if several are as likely. Returns JSON null if no name would help. */
json_t *rescore_suggest_name(const struct engine *engine, const struct task_record *task);
