/* The record of what people have changed in a run by hand. It is part of the run's record, so it is
 * saved together with the change. Only the latest entries are kept, and their texts are cut. */
#pragma once

#include "engine/state.h"

#define STEERING_LOG_ENTRIES 20
#define STEERING_LOG_TASKS 20

struct steering_change {
    const char *id;     /* chosen by the client, to recognise a call that it repeats; or NULL */
    const char *by;     /* the user, or NULL */
    const char *action; /* the command's name, such as "cancel" */
    const char *text;   /* such as "cancelled tasks 3-7" */
    const int64_t *tasks;
    size_t task_count;
};

/* Records a change, and tells those who follow the run. */
void steering_log_add(struct engine *engine, struct steering_change change, int64_t now_ms);

/* Returns the latest entry with this id, or without one for NULL, for the caller to release.
 * Returns NULL if there is none. */
json_t *steering_log_find(const struct engine *engine, const char *id);

/* True if a change with this id, which may be NULL, is among the entries. */
bool steering_log_has(const struct engine *engine, const char *id);

/* Returns a new array of the entries, oldest first. Each is an object with `id`, `at`, `by`,
 * `action`, `text`, and in `tasks` the first STEERING_LOG_TASKS of its `task_count` tasks. */
json_t *steering_log_read(const struct engine *engine);
