/* Writes the agent's embedded Python modules to disk, and puts them on a task's PYTHONPATH. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "modules/embedded_python_modules.h"
#include "wire/message.h"

/* The folder of each module set, or NULL until it is written. Each runner has its own, because a
 * W&B task writes there. */
struct python_folders {
    char *of[MODULE_SET_COUNT];
};

/* True if a task with this environment uses drover's `wandb` module. */
bool python_wants_wandb(const struct strlist *env);

/* True if a task with this environment is of a run with `preload`. */
bool python_wants_preload(const struct strlist *env);

/* Writes the modules that the task needs, unless an earlier task already needed them. */
MUST_CHECK int python_write_modules(struct python_folders *folders, const char *work_dir,
                                    const struct assignment *assignment, struct error *err);

/* Returns "PYTHONPATH=..." with the modules added around the task's own path. The caller frees
 * it. */
NEVER_NULL char *python_path_entry(const struct python_folders *folders,
                                   const struct assignment *assignment);

/* Returns where the W&B modules are to write, or NULL if the task has none. The caller frees it.
 * All attempts of this runner get the same path, in place of the one that the assignment names: the
 * kernel remembers each missing name that was looked up, and must later forget them one by one.
 * The functions below take this path, which may be NULL. */
char *python_log_path(const char *work_dir, const struct assignment *assignment);

/* Returns the exit code that the trial's last W&B run passed to `finish`, or 0. */
int python_wandb_exit_code(const char *log);

/* Deletes the files that the W&B modules wrote for this task. */
void python_discard_log(const char *log);

void python_folders_free(struct python_folders *folders);
