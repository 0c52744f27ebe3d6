/* Builds the assignment that an agent is sent for an attempt. */
#pragma once

#include "coordinator/loaded_run.h"
#include "spec/launch/launch.h"

/* An assignment with the memory that it points into. It also borrows from the run. A zeroed one is
 * empty. */
struct owned_assignment {
    struct revision *earlier; /* the attempt's revision, if that is not the current one */
    struct assignment assignment;
    struct launch launch;
    struct buf list_path;
    struct buf metric_names;
    struct strlist modules;
    char *private_dir_prefix;
    char *config_path;
};

/* What a launch depends on besides the spec and the task: its run, and where the attempt runs. */
struct attempt_site {
    const char *run;
    const char *run_id;
    const char *work_dir; /* the agent's */
    const char *folder;   /* this and `environment` are as in struct launch_context */
    const struct strlist *environment;
    bool is_prepared;   /* task 0 has succeeded */
    bool needs_listing; /* task 0 is to list the items */
    bool preloads;
    const struct finish_record *finish; /* for FINISH_TASK, whose spec is spec_of_finish() */
    int port;                           /* a replica's; otherwise 0 */
    const struct launch_rank *rank;     /* NULL without `nodes` */
    int64_t rank_dir;                   /* see wire/agent_paths.h */
};

/* The first step of owned_assignment_build(), which `drover rerun` shares. It fills the `launch`,
 * `config_path` and `list_path` of a zeroed `owned`. Free that whatever the result. */
MUST_CHECK int owned_assignment_build_launch(const struct attempt_site *site,
                                             const struct spec *spec,
                                             const struct task_record *task,
                                             struct owned_assignment *owned, struct error *err);

/* Fills a zeroed `owned` for the task's current attempt on this worker. Free it whatever the
 * result. */
MUST_CHECK int owned_assignment_build(const struct loaded_run *run, const struct task *task,
                                      const struct worker *worker, struct owned_assignment *owned,
                                      struct error *err);

void owned_assignment_free(struct owned_assignment *owned);
DEFINE_AUTO_STRUCT(struct owned_assignment, owned_assignment_free)
