/* What `drover rerun` hands to the agent, which it becomes by executing
 * `drover-agent rerun FD`. The request is read from that descriptor, because it holds secrets.
 *
 * The agent has no coordinator then, so the CLI has downloaded the attempt's folders already. */
#pragma once

#include "wire/message.h"

#define RERUN_MODE "rerun"

/* In a rerun's folder. The work folder is the agent's, and is deleted at the end. */
#define RERUN_WORK "work"
#define RERUN_OUTPUT "output"
#define RERUN_CHECKPOINT "checkpoint"

/* In the words of another command, these stand for the task's own, with and without its program. */
#define RERUN_COMMAND_WORD "{command}"
#define RERUN_ARGUMENTS_WORD "{arguments}"

/* When the task ran, on the wall clock. It tells which files of a run that worked in place are the
 * task's results. */
struct rerun_history {
    int64_t run_created_ms;
    int64_t started_ms;
    int64_t ended_ms; /* a file that was created later is another task's */
};

struct rerun_request {
    const char *dir;      /* the rerun's folder; absolute */
    struct bytes frame;   /* of a MESSAGE_ASSIGN */
    struct strlist words; /* to run in place of the task's command; or empty */
    struct rerun_history history;
};

/* Encodes or decodes. A decoded request points into the input, but for `words`, which the caller
 * frees. */
void rerun_request_code(struct codec *codec, struct rerun_request *request);

/* Returns where the CLI puts a folder that it has downloaded, within the work folder. The caller
 * frees it. */
NEVER_NULL char *rerun_download_name(struct folder_id folder);

/* Returns the line of shell that runs a task again, where `program` starts drover. It holds none of
 * the task's values, and so no secret. The caller frees it. */
NEVER_NULL char *rerun_line_new(const char *program, const char *run, int64_t task);
