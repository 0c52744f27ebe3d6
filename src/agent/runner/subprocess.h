/* A child process that does one blocking job with an attempt's files, and can be killed. */
#pragma once

#include <sys/types.h>

#include "agent/runner/artifact_client.h"

typedef int subprocess_fn(const struct artifact_client *files, struct error *err);

/* A zeroed errand is not under way. */
struct subprocess {
    bool under_way; /* until subprocess_finish() */
    pid_t pid;      /* whoever reaps it clears this, and sets `status` */
    int status;
    int error_fd;
    int64_t began_ms;
};

/* The child closes `private_fd`. */
MUST_CHECK int subprocess_start(struct subprocess *subprocess, subprocess_fn *result,
                                const struct artifact_client *files, int private_fd,
                                struct error *err);

/* Gives the job's result, after killing it if it has not been reaped yet. */
MUST_CHECK int subprocess_finish(struct subprocess *subprocess, struct error *err);
