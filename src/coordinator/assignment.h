/* All that an agent is told about an attempt. */
#pragma once

#include "coordinator/loaded_run.h"
#include "spec/launch/launch.h"

/* A zeroed one is empty. The assignment points into the rest, and into the coordinator. */
struct assignment_info {
    struct revision *earlier; /* a replica's, if that is not the current one */
    struct assignment assignment;
    struct launch launch;
    struct buf list_path;
    struct strlist modules;
    char *private_dir_prefix;
    char *config_path;
};

/* For the task's current attempt. */
MUST_CHECK int assignment_build(const struct loaded_run *run, const struct task *task,
                                const struct worker *worker,
                                struct assignment_info *assignment_info, struct error *err);

void assignment_free(struct assignment_info *assignment_info);
DEFINE_AUTO_STRUCT(struct assignment_info, assignment_free)
