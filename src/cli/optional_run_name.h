/* Arguments of the form "[RUN] [ARG]", where either may be left out. */
#pragma once

#include "cli/command_line.h"
#include "model/task_list.h"

struct run_args {
    const char *run; /* or NULL */
    const char *arg; /* or NULL */
};

/* A lone argument is ARG if `is_arg` accepts it and no run that this machine knows has that name.
 */
struct run_args optional_run_name_split(const struct command_line *line,
                                        bool (*is_arg)(const char *word));

/* For arguments of the form "[RUN] [TASK...]". Sets `run`, which is NULL if it was left out, and
 * adds the tasks to the list. Fails with ERR_INVALID. */
MUST_CHECK int optional_run_name_split_tasks(const struct command_line *line, const char **run,
                                             struct task_list *tasks, struct error *err);

/* Reads a task's number, with or without "#", or "prepare" or "finish". `name` is what an error
 * calls the argument. */
MUST_CHECK int optional_run_name_parse_task(const char *name, const char *word, int64_t *task,
                                            struct error *err);

/* The usual choices for `is_arg`. A path starts with a dot or contains a slash. */
bool optional_run_name_is_number(const char *word);
bool optional_run_name_is_task(const char *word);
bool optional_run_name_is_path(const char *word);
