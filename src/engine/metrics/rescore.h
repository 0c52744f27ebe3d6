/* Scores the tasks anew from their journals, once the metric or the choice of its lines has
 * changed. Nothing is trained again. */
#pragma once

#include "engine/state.h"
#include "store/store.h"

/* Does nothing unless that is due. It saves the ledger as it goes, and may be repeated after a
 * crash. */
MUST_CHECK int rescore_if_due(struct engine *engine, struct store *store, struct error *err);

/* Replaces the printed rows of the task's open journal with what its stored log gives under the
 * run's present rules. It leaves them if a part of the log is gone. */
MUST_CHECK int rescore_read_log(const struct engine *engine, struct store *store, struct task *task,
                                struct error *err);

/* A new string: the likeliest `metric.name` by which the task could be scored, or "NAME" if it has
 * several that are as likely. Null if it cannot be. */
json_t *rescore_suggest_name(const struct engine *engine, const struct task_record *task);
