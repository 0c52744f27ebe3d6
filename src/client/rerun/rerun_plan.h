/* What it takes to run one of a run's tasks again on this machine, and how that differs from the
 * task's own attempts. Making a plan changes nothing. */
#pragma once

#include "client/submit/run_request.h"
#include "coordinator/api_types/launch_reply.h"
#include "coordinator/api_types/task_row.h"

/* A zeroed plan is empty. */
struct rerun_plan {
    struct task_row task;
    struct launch_reply launch; /* points into `answer` */
    json_t *answer;
    struct run_request revision; /* the task's, with its spec changed to fit this machine */
    bool was_remote;             /* the task ran elsewhere */
    char *folder;                /* the run's, or what stands for it on this machine */
    int64_t snapshot;            /* of the stored code; 0 to run a copy of `folder` */
    struct attempt_inputs inputs;
    struct strlist environment; /* this shell's, as a worker of the revision would have it */
    struct strlist notes;       /* a sentence for each difference */
};

/* Fills a zeroed plan, which the caller frees whatever the result. With `from_checkpoint` the task
 * goes on from its last checkpoint, and otherwise it starts as its first attempt did. */
MUST_CHECK int rerun_plan_make(struct client *client, int64_t task, bool from_checkpoint,
                               struct rerun_plan *plan, struct error *err);

void rerun_plan_free(struct rerun_plan *plan);
DEFINE_AUTO_STRUCT(struct rerun_plan, rerun_plan_free)
