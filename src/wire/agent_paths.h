/* Where an agent keeps things under its work folder. The coordinator puts the same paths into
 * commands, and never opens them. They hold no attempt or worker, so every attempt of a task sees
 * the same ones. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"

/* Starts the name of every private working folder that lies among the user's own. */
#define AGENT_PATHS_VIEW_PREFIX ".drover-task-"

/* What the coordinator puts for ${latest_checkpoint}, and the agent replaces. The variable then
 * holds the index in the command at which `resume_args` start. */
#define AGENT_PATHS_LATEST_MARK "${latest_checkpoint}"
#define AGENT_PATHS_RESUME_ARGS_VARIABLE "_DROVER_RESUME_ARGS"

struct agent_paths {
    char *checkpoint;
    char *output;
    char *params_file;
    char *items_file;
    char *module_log;       /* what the W&B modules write */
    char *prepared;         /* shared by all tasks */
    char *prepared_working; /* what `prepare` wrote to its working folder */
    char *name;             /* ends the name of each of the task's own */
};

/* `berth` keeps apart the ranks of a task where they share a work folder, and is otherwise 0. */
struct agent_paths agent_paths_of(const char *work_dir, int64_t task, int64_t rank_dir);

void agent_paths_free(struct agent_paths *workspace);
DEFINE_AUTO_STRUCT(struct agent_paths, agent_paths_free)

/* Where a task's configuration file lies if it cannot lie at the assignment's `config_path`. */
NEVER_NULL char *agent_paths_config_file(const char *work_dir, const char *config_path);

/* Records that private working folders lie in `folder`, which ends in a slash, under names that
 * start with `prefix`. */
MUST_CHECK int agent_paths_note_views(const char *work_dir, const char *folder, const char *prefix,
                                      struct error *err);

/* Deletes a work folder that no agent uses, and those private folders. */
void agent_paths_discard(const char *work_dir);
