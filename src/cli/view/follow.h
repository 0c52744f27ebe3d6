/* Shows a run until it comes to rest, and restarts its coordinator if that dies. */
#pragma once

#include "cli/option.h"
#include "client/client.h"

#define FOLLOW_OPTIONS                                                                             \
    CLI_FLAG('d', detach, "return at once, and let the run go on"),                                \
        CLI_FLAG(0, json, "print the status as JSON at the end")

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
MUST_CHECK int follow_started(struct client *client, const struct options *options,
                              struct follow follow, struct error *err);
