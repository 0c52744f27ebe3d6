/* Puts the modules that the agent carries where a task's Python finds them. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "modules/modules.h"
#include "wire/message.h"

/* A zeroed one has none yet. Each runner has its own, since a W&B task writes there. */
struct python_folders {
    char *of[MODULE_SET_COUNT];
};

/* `env` is a task's. */
bool python_wants_wandb(const struct strlist *env);

/* Writes the modules that the task needs, unless an earlier one needed them too. */
MUST_CHECK int python_furnish(struct python_folders *folders, const char *work_dir,
                              const struct assignment *assignment, struct error *err);

/* Returns the task's PYTHONPATH entry, which keeps the path that it would have had. */
NEVER_NULL char *python_path_entry(const struct python_folders *folders,
                                   const struct assignment *assignment);

/* What the trial's last W&B run gave to `finish`, or 0. */
int python_wandb_exit_code(const struct assignment *assignment);

/* Deletes what the W&B modules wrote in an attempt of this task. */
void python_discard_log(const struct assignment *assignment);

void python_folders_free(struct python_folders *folders);
