/* Keeps a sweep's source and its stopper abreast of its tasks. */
#pragma once

#include "engine/state.h"

/* False if neither has any use for earlier tasks. */
bool trials_need_replay(const struct engine *engine);

/* To be called whenever a task's state has changed. It need not be in the ledger. */
void trials_update(const struct engine *engine, const struct task *task);

/* The same for a task as it is stored, to a source and a stopper that are new. */
void trials_replay(const struct engine *engine, const struct task_record *row);

/* The task's series has been replaced. */
void trials_on_series_replaced(const struct engine *engine, struct task *task);

/* A running task has reported the metric, in this row. This may mark it for pruning. */
void trials_on_report(struct engine *engine, struct task *task, const struct journal_row *row,
                      bool may_judge);

/* Tells the user, once, if the rungs saw only a last figure while a file had the curve. */
void trials_on_ending(struct engine *engine, const struct task *task);
