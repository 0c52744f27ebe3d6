/* Shows a run until it comes to rest, and restarts its coordinator if that dies. */
#pragma once

#include "client/client.h"
#include "client/submit/update.h"

/* What the user asked for on the command line. */
struct follow_options {
    bool detach;
    bool json;
};

struct follow {
    bool json;
    bool interrupt_stops;   /* Ctrl-C stops the run; otherwise it only detaches */
    bool ends_with_rollout; /* a service is followed only until that is done or failing */
    int64_t after_event;
    int64_t from_attempt; /* the first whose output a job shows */
};

/* From here on, Ctrl-C waits for follow_run() to act on it. Call this before the run starts. */
MUST_CHECK int follow_catch_interrupts(struct client *client, struct error *err);

/* Sets `follow` to show only what is going on or comes later. */
MUST_CHECK int follow_from_now(struct client *client, struct follow *follow, struct error *err);

/* Each returns the exit status. */
MUST_CHECK int follow_run(struct client *client, const struct follow *follow, struct error *err);

/* For a run that was just set going: prints the warnings in the last answer, and then detaches or
 * follows as the options say. */
MUST_CHECK int follow_started(struct client *client, const struct follow_options *options,
                              struct follow follow, struct error *err);

/* Carries out an update, and then follows the run as follow_started() does. Of a service that was
 * serving or is run again, only the rollout is followed. */
MUST_CHECK int follow_update(struct update *update, const struct follow_options *options,
                             struct error *err);
