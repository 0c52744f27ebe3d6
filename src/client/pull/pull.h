/* Copies a run's outputs, checkpoints or code into a folder on this machine. */
#pragma once

#include "client/client_queries.h"
#include "client/pull/folder_download.h"

#define PULL_ALL_TASKS (-1)

/* Each field is the option of `drover pull` that has its name. */
struct pull_request {
    bool best;
    int64_t task; /* or PULL_ALL_TASKS */
    bool checkpoints;
    bool code;
    bool merge;
    bool overwrite;
};

struct pull {
    const struct pull_request *request;
    struct client *client;
    const char *dir;

    /* These start zeroed, and pull_run() fills them in. */
    struct run_status status;
    struct downloads downloads;
    struct task_row task; /* the one that `best` or `task` chose; otherwise zeroed */
    int64_t revision;     /* of the code, if that was pulled */
    int64_t left_out;     /* how many tasks have an output but did not succeed */
    int64_t first_left_out;
    int64_t past_best; /* how many tasks of a front went on after their best step */
};

/* Fails with ERR_CONFLICT, and changes nothing, if files in `dir` are in the way. */
MUST_CHECK int pull_run(struct pull *pull, struct error *err);

/* True if the task succeeded or was pruned, so that its output is pulled by default. */
bool pull_task_has_result(const struct task_row *task);

/* True if `finish` has succeeded for the present winner. */
bool pull_finish_is_current(const struct run_status *status);

/* Frees what pull_run() filled in, whether or not it succeeded. */
void pull_free(struct pull *pull);
DEFINE_AUTO_STRUCT(struct pull, pull_free)
