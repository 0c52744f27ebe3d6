/* Cancels, pauses, resumes and retries one task, because a user has asked for that.
 *
 * A running task is only marked in its `steering`. Its attempt is then stopped as `drover stop`
 * would stop it, so that it keeps its files and can go on later, and it takes its new state when
 * that attempt has ended. The mark stays while it is in that state, which tells it from a task that
 * drover has cancelled or paused by itself. */
#pragma once

#include "engine/state.h"

enum task_command {
    COMMAND_CANCEL,
    COMMAND_PAUSE,
    COMMAND_RESUME,
    COMMAND_RETRY,
};
#define TASK_COMMAND_COUNT (COMMAND_RETRY + 1)

static inline bool task_command_restarts(enum task_command command)
{
    return command == COMMAND_RESUME || command == COMMAND_RETRY;
}

/* Each gives a form of the verb, such as "cancel" and "cancelled". */
const char *task_command_name(enum task_command command);
const char *task_command_participle(enum task_command command);

/* True if the command is for tasks in this state. There may still be another obstacle. */
bool task_steering_has_state_for(const struct task_record *task, enum task_command command);

/* Returns NULL if the command applies to the task. Otherwise it returns words that follow the
 * task's name and say why not, such as "has succeeded". */
const char *task_steering_find_obstacle(const struct engine *engine, const struct task_record *task,
                                        enum task_command command);

/* There must be no obstacle, and any items from Redis that the task has must be in memory. A
 * task that is restarted with values outside the file's ranges becomes an added one. */
void task_steering_apply(struct engine *engine, struct task *task, enum task_command command);

/* Returns the time that a running task has left to save, or NEVER_MS if it is not to stop. */
int64_t task_steering_stop_grace_ms(const struct task *task);

/* Returns the ending as it is to count. However a cancelled task has ended, it was only stopped. */
struct ending task_steering_filter_ending(const struct task *task, struct ending ending);

/* Call when an attempt's ending has been dealt with in every other way. */
void task_steering_on_ending(struct engine *engine, struct task *task);

/* Updates the run's counts when a task enters (1) or leaves (-1) its state. */
void task_steering_count(struct engine *engine, const struct task_record *task, int sign);
