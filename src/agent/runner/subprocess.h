/* A child process that does one blocking job with an attempt's files, and can be killed. */
#pragma once

#include <sys/types.h>

#include "agent/runner/artifact_client.h"

typedef int errand_fn(const struct files *files, struct error *err);

/* A zeroed errand is not under way. */
struct errand {
    bool under_way; /* until errand_finish() */
    pid_t pid;      /* whoever reaps it clears this, and sets `status` */
    int status;
    int error_fd;
    int64_t began_ms;
};

/* The child closes `private_fd`. */
MUST_CHECK int errand_start(struct errand *errand, errand_fn *job, const struct files *files,
                            int private_fd, struct error *err);

/* Gives the job's result, after killing it if it has not been reaped yet. */
MUST_CHECK int errand_finish(struct errand *errand, struct error *err);
