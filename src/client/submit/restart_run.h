/* Restarts an existing run, with a new revision if its file or code has changed. */
#pragma once

#include "client/submit/run_request.h"
#include "coordinator/api_types/run_status.h"

enum restart_cause {
    UPDATE_RESUME,
    UPDATE_RETRY,
    UPDATE_RERUN, /* `run` of a service that exists */
};

struct restart_run {
    enum restart_cause cause;
    const struct run_request_options *options;
    struct client *client;
    const struct run_request *current; /* as run_request_fetch() gives it */
    struct run_request *run_request;

    /* The steps below fill in the rest. */
    struct run_status status; /* before the update */
    struct buf submission;    /* encoded; empty if there is no new revision */
    bool is_needless;         /* a running service already is as requested */
    bool is_rollout;          /* a service was serving, or its file is run again */
};

/* An update takes these three steps, in order. restart_run_check() builds the image if one is due,
 * and refuses a --trials that would add nothing. restart_run_upload() prints what changes and sends
 * the code. Only restart_run_start() changes what the run does. */
MUST_CHECK int restart_run_check(struct restart_run *update, struct error *err);
MUST_CHECK int restart_run_upload(struct restart_run *update, struct error *err);
MUST_CHECK int restart_run_start(struct restart_run *update, struct error *err);

/* Frees only what the steps filled in. */
void restart_run_free(struct restart_run *update);
DEFINE_AUTO_STRUCT(struct restart_run, restart_run_free)
