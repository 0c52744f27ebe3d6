/* Phrases for people, made from the JSON of a status, a task or an event. */
#pragma once

#include "term/text_table.h"

/* The colour for the state of a run or a task. */
enum style describe_style(const char *state);

bool status_is_active(const json_t *status);
bool status_is_job(const json_t *status);
bool status_is_queue(const json_t *status);
bool status_is_service(const json_t *status);
int64_t status_count(const json_t *status, const char *state);

/* Counts a queue's items, since batches split, and any other run's tasks. */
struct progress {
    int64_t ended; /* whichever way */
    int64_t failed;
    int64_t total; /* -1 if it is unknown */
};
struct progress status_progress(const json_t *status);

/* A task's item as "a.csv", or its batch as "a.csv and 499 more"; or nothing. */
void describe_items(struct buf *out, const json_t *task);

/* Its items and then its parameters: "a.csv lr=0.01 model.depth=3". */
void describe_inputs(struct buf *out, const json_t *task);

/* "task 7 (a.csv)" */
void describe_task_and_items(struct buf *out, const json_t *status, const json_t *task);

/* A parameter or a metric, rounded or cut for reading. */
void describe_value(struct buf *out, const json_t *value);

/* "val_acc=0.97", or nothing for a null. */
void describe_score(struct buf *out, const json_t *status, const json_t *value);

/* Nothing for NaN. */
void describe_duration(struct buf *out, double seconds);

/* "3m ago", for a time as a status gives it. */
void describe_age(struct buf *out, const char *timestamp);

/* "7/16", or "7" for a run with no set end. */
void describe_progress(struct buf *out, const json_t *status);

/* "14 succeeded, 2 failed" */
void describe_counts(struct buf *out, const json_t *status);

/* "998 done, 2 failed, 40 left", of a queue's items. */
void describe_item_counts(struct buf *out, const json_t *status);

/* "task 7  val_acc=0.97  lr=0.01" */
void describe_best(struct buf *out, const json_t *status);

/* Adds a row for each running task, up to `limit`, and then one for the rest. */
void describe_running(struct text_table *table, const json_t *status, size_t limit);

/* One line, without its newline. */
void describe_event(struct buf *out, const json_t *status, const json_t *event);

/* What the user can do next about a run at rest, as a line; nothing if it succeeded. */
void describe_remedy(struct buf *out, const json_t *status);

/* Gives a new object with the members of nested ones at the top, under dotted names. */
json_t *params_flatten(const json_t *params);
