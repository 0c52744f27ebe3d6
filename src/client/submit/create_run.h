/* Creates a new run and starts it. */
#pragma once

#include "client/submit/run_request.h"

struct create_run {
    struct run_request *run_request;
    const char *name;  /* from --name, or NULL */
    const char *title; /* what the run is named after if `name` is NULL */

    /* Called once the run has a client, and before anything of it starts. */
    int (*prepare_client)(struct client *client, struct error *err);
};

/* Builds the image if one is needed, claims a name, sends the code and submits the run. It gives a
 * new client, whose last answer is the one to the submission. On failure it removes whatever it
 * created of the run. */
MUST_CHECK int create_run(const struct create_run *creation, struct client **out,
                          struct error *err);
