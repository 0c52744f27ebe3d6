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

/* Fills a zeroed `owned` for the task's current attempt on this worker. Free it whatever the
 * result. */
MUST_CHECK int owned_assignment_build(const struct loaded_run *run, const struct task *task,
                                      const struct worker *worker, struct owned_assignment *owned,
                                      struct error *err);

void owned_assignment_free(struct owned_assignment *owned);
DEFINE_AUTO_STRUCT(struct owned_assignment, owned_assignment_free)
