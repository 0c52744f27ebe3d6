/* Restarts an existing run, with a new revision if its file or code has changed. */
#pragma once

#include "client/submit/run_request.h"
#include "coordinator/api_types/run_status.h"

enum update_cause {
    UPDATE_RESUME,
    UPDATE_RETRY,
    UPDATE_RERUN, /* `run` of a service that exists */
};

struct update {
    enum update_cause cause;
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

/* An update takes these three steps, in order. update_check() builds the image if one is due, and
 * refuses a --trials that would add nothing. update_upload() prints what changes and sends the
 * code. Only update_start() changes what the run does. */
MUST_CHECK int update_check(struct update *update, struct error *err);
MUST_CHECK int update_upload(struct update *update, struct error *err);
MUST_CHECK int update_start(struct update *update, struct error *err);

/* Frees only what the steps filled in. */
void update_free(struct update *update);
DEFINE_AUTO_STRUCT(struct update, update_free)
