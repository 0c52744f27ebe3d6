/* Carries out `cancel`, `pause`, `resume` or `retry` for the tasks that a user has named. It reads
 * the store, since most tasks are not in memory. */
#pragma once

#include "engine/steering/task_steering.h"
#include "model/task_list.h"
#include "store/store.h"

struct steer_request {
    enum task_command command;
    const struct task_list *tasks;
    bool kills_at_once; /* for COMMAND_CANCEL */
    const char *id;     /* as in struct steering_change */
    const char *by;
};

/* Adds the tasks that are to change to `chosen`. With `repeats` a task stands for its trial, and
 * so for those of the trial's tasks to which the command applies. Fails with ERR_INVALID, and with
 * a message for the user, unless the command applies to all that was named. */
MUST_CHECK int steer_tasks_choose(const struct engine *engine, struct store *store,
                                  const struct steer_request *request, struct task_list *chosen,
                                  struct error *err);

/* Changes the chosen tasks and records that, or changes nothing if one cannot be read. A run that
 * had ended and now has work is left stopped. The caller saves the engine. */
MUST_CHECK int steer_tasks_apply(struct engine *engine, struct store *store,
                                 const struct steer_request *request,
                                 const struct task_list *chosen, int64_t now_ms, struct error *err);
