/* What lies in a run's folder. The names are part of the stored format. */
#pragma once

#include "base/alloc.h"
#include "base/error.h"
#include "model/folder.h"

#define RUN_PATHS_STORE "state.db"
#define RUN_PATHS_LOCK "lock" /* held by the coordinator */
#define RUN_PATHS_CONTROL "control.sock"
#define RUN_PATHS_AGENTS "agents.sock"
#define RUN_PATHS_LOG "drover.log" /* what the coordinator and local agents have to say */
#define RUN_PATHS_SUMMARY                                                                          \
    "status.json"                   /* the status of a run at rest, so `ls` need wake nothing      \
                                     */
#define RUN_PATHS_RESERVE "reserve" /* room to record that the disk is full */
#define RUN_PATHS_USAGE_HISTORY                                                                    \
    "readings.jsonl"                        /* what workers used over time; it may be missing */
#define RUN_PATHS_INCOMING "incoming"       /* uploads under way */
#define RUN_PATHS_CHECKPOINTS "checkpoints" /* these two hold folders named TASK-NUMBER */
#define RUN_PATHS_OUTPUTS "outputs"
#define RUN_PATHS_ARTIFACT_ROOT "shelf"     /* links to where a shared volume has those three */
#define RUN_PATHS_REMOTE_REF "cluster.json" /* all that a client keeps of a run on a cluster */
#define RUN_PATHS_APPLIED                                                                          \
    "applied" /* the submission last taken from a rendered run's manifests                         \
               */
#define RUN_PATHS_REPETITION_WARNED                                                                \
    "told-of-repetition"      /* empty; the user has had that notice                               \
                               */
#define RUN_PATHS_WORK "work" /* local agents' work folder */

/* Each returns a path for the caller to free. */
NEVER_NULL char *run_paths_path(const char *run_dir, const char *name);
NEVER_NULL char *run_paths_folder(const char *run_dir, struct folder_id folder);

/* Takes the run's lock, which lasts until `*fd` is closed. ERR_TRANSIENT if another holds it. */
MUST_CHECK int run_paths_lock(const char *run_dir, int *fd, struct error *err);
