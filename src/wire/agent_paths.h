/* Where an agent keeps things under its work folder. The coordinator puts the same paths into
 * commands, and never opens them. The paths name no attempt or worker, so every attempt of a task
 * sees the same ones. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/strlist.h"

/* The prefix of every private working folder that is made among the user's own folders. */
#define AGENT_PATHS_PRIVATE_DIR_PREFIX ".drover-task-"

/* The coordinator leaves this placeholder in a command, and the agent replaces it. The variable
 * holds the index in the command at which `resume_args` start. */
#define AGENT_PATHS_LATEST_MARK "${latest_checkpoint}"
#define AGENT_PATHS_RESUME_ARGS_VARIABLE "_DROVER_RESUME_ARGS"

struct agent_paths {
    char *checkpoint;
    char *output;
    char *params_file;
    char *items_file;
    char *module_log;       /* stands for what the W&B modules write */
    char *prepared;         /* shared by all tasks */
    char *prepared_working; /* what `prepare` wrote to its working folder */
    char *best;             /* for FINISH_TASK, the copy of the winner's output; otherwise NULL */
    char *results;          /* likewise, the copy of FOLDER_RESULTS */
    char *name;             /* the suffix of the task's own files and folders */
};

/* `rank_dir` keeps the ranks of a task apart where they share a work folder, and is otherwise 0. */
struct agent_paths agent_paths_of(const char *work_dir, int64_t task, int64_t rank_dir);

void agent_paths_free(struct agent_paths *paths);
DEFINE_AUTO_STRUCT(struct agent_paths, agent_paths_free)

/* Returns the path of a task's configuration file for when it cannot be put at the assignment's
 * `config_path`. The caller frees it. */
NEVER_NULL char *agent_paths_config_file(const char *work_dir, const char *config_path);

/* Records that this process makes private working folders in `folder`, which ends in a slash, under
 * names that start with `prefix`. */
MUST_CHECK int agent_paths_record_private_dirs(const char *work_dir, const char *folder,
                                               const char *prefix, struct error *err);

/* Fills an empty list with what has been recorded. Each item, followed by a task's `name`, is where
 * that task's private folder may be. */
void agent_paths_list_private_dirs(const char *work_dir, struct strlist *prefixes);

/* Deletes a work folder that no agent uses, and the private working folders that are recorded in
 * it. */
void agent_paths_discard(const char *work_dir);
