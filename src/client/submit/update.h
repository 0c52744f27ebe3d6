/* Sets an existing run going again, with a new revision if its file or code has changed. */
#pragma once

#include "client/submit/run_request.h"

enum update_cause {
    UPDATE_RESUME,
    UPDATE_RETRY,
    UPDATE_RERUN, /* `run` of a service that exists */
};

struct update {
    enum update_cause cause;
    const struct options *options;
    struct client *client;
    const struct run_request *current; /* as run_request_recall() gives it */
    struct run_request *run_request;
};

/* For a service it first shows what changes. Then it follows the run, or only the rollout of one
 * that was serving or is rerun. Returns the exit status. */
MUST_CHECK int update_run(const struct update *update, struct error *err);
