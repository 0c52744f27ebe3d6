/* What lies in a run's folder. The names are part of the stored format. */
#pragma once

#include "wire/message.h"

#define LAYOUT_STORE "state.db"
#define LAYOUT_LOCK "lock" /* held by the coordinator */
#define LAYOUT_CONTROL "control.sock"
#define LAYOUT_AGENTS "agents.sock"
#define LAYOUT_LOG "drover.log"      /* what the coordinator and local agents have to say */
#define LAYOUT_SUMMARY "status.json" /* the status of a run at rest, so `ls` need wake nothing */
#define LAYOUT_RESERVE "reserve"     /* room to record that the disk is full */
#define LAYOUT_READINGS "readings.jsonl" /* what workers used over time; it may be missing */
#define LAYOUT_INCOMING "incoming"       /* uploads under way */
#define LAYOUT_CHECKPOINTS "checkpoints" /* these two hold folders named TASK-NUMBER */
#define LAYOUT_OUTPUTS "outputs"
#define LAYOUT_SHELF "shelf"          /* links to where a shared volume has those three */
#define LAYOUT_POINTER "cluster.json" /* all that a client keeps of a run on a cluster */
#define LAYOUT_APPLIED "applied" /* the submission last taken from a rendered run's manifests */
#define LAYOUT_TOLD_OF_REPETITION "told-of-repetition" /* empty; the user has had that notice */
#define LAYOUT_WORK "work"                             /* local agents' work folder */

/* Each returns a path for the caller to free. */
NEVER_NULL char *layout_path(const char *run_dir, const char *name);
NEVER_NULL char *layout_folder(const char *run_dir, struct folder_id folder);

/* Takes the run's lock, which lasts until `*fd` is closed. ERR_TRANSIENT if another holds it. */
MUST_CHECK int layout_lock(const char *run_dir, int *fd, struct error *err);
