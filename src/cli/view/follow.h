/* Follows a run until it stops or ends: shows its progress and events, handles Ctrl-C, and restarts
 * the coordinator if that dies. */
#pragma once

#include "client/client.h"
#include "client/submit/restart_run.h"

/* What the user asked for on the command line. */
struct follow_options {
    bool detach;
    bool json;
};

struct follow {
    int64_t finish_attempts; /* those of `finish` that had ended, whose output is not shown */
    bool json;
    bool interrupt_stops;   /* Ctrl-C stops the run; otherwise it only detaches */
    bool ends_with_rollout; /* follow a service only until its rollout is done or failing */
    int64_t after_event;    /* the id of the last event that is not shown */
    int64_t from_attempt;   /* the first attempt whose output a single job shows */
};

/* Blocks SIGINT, so that Ctrl-C waits until follow_run() can act on it. Call this before the run
 * starts. */
MUST_CHECK int follow_catch_interrupts(struct client *client, struct error *err);

/* Initializes `follow` to show only what is under way or comes later. */
MUST_CHECK int follow_from_now(struct client *client, struct follow *follow, struct error *err);

/* Follows the run and prints its summary. Returns the exit status, or -1. */
MUST_CHECK int follow_run(struct client *client, const struct follow *follow, struct error *err);

/* For a run that was just started or resumed. Prints the warnings in the client's last answer, and
 * then detaches or follows, as the options say. Returns the exit status, or -1. */
MUST_CHECK int follow_started(struct client *client, const struct follow_options *options,
                              struct follow follow, struct error *err);

/* Carries out an update, and then acts as follow_started() does. A service that was serving, or
 * whose file is run again, is followed only through its rollout. */
MUST_CHECK int follow_update(struct restart_run *update, const struct follow_options *options,
                             struct error *err);
