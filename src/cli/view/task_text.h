/* Text for people about tasks: their names, inputs, values and events. */
#pragma once

#include "coordinator/api_types/status_reply.h"
#include "term/text_table.h"

/* Adds "task 7", "replica 7", "prepare", "listing" or "finish". */
void task_text_add_name(struct buf *out, const struct run_status *status, int64_t task);

/* Like task_text_add_name(), but names all the ids in `repeats` if it has several. */
void task_text_add_trial(struct buf *out, const struct run_status *status, int64_t task,
                         const json_t *repeats);

/* Adds a failed task's name with its items, as in "task 7 (a.csv)". */
void task_text_add_failed(struct buf *out, const struct run_status *status,
                          const struct failed_task *task);

/* Adds an item as "a.csv", a batch as "a.csv and 499 more", or nothing if the task has no items. */
void task_text_add_items(struct buf *out, const struct task_inputs *inputs);

/* Adds the items and then the parameters, as in "a.csv lr=0.01 model.depth=3". */
void task_text_add_inputs(struct buf *out, const struct task_inputs *inputs);

/* Adds a finite real, rounded for reading, but never to 1. */
void task_text_add_real(struct buf *out, double value);

/* Like task_text_add_real(), with enough digits to differ from its neighbours, which may be NaN. */
void task_text_add_real_between(struct buf *out, double value, double below, double above);

/* Adds the value of a parameter or a metric, rounded or clipped for reading. */
void task_text_add_value(struct buf *out, const json_t *value);

/* Adds text such as "val_acc=0.97", or nothing if the value is NaN or the run has no metric. */
void task_text_add_score(struct buf *out, const struct run_status *status, double value);

/* Adds the run's best task, as in "task 7  val_acc=0.97  lr=0.01", or nothing if it has none. */
void task_text_add_best(struct buf *out, const struct run_status *status);

/* Adds at most `limit` rows for the running tasks. If there are more, the last row counts the
 * rest. */
void task_text_add_running(struct text_table *table, const struct run_status *status, size_t limit);

/* Adds one line, without a newline. */
void task_text_add_event(struct buf *out, const struct run_status *status,
                         const struct run_event *event);
