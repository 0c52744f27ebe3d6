/* What is printed when a run starts, and when it or its rollout ends. */
#pragma once

#include "client/client_queries.h"

/* Prints to stderr what has just been started, and for a service how to reach it. */
void run_summary_announce(const struct run_status *status, bool detached);

/* Prints how a run ended. What went wrong and what to do next go to stderr. The best trial and the
 * command that repeats it go to stdout, or with `json` the whole status does. Returns the exit
 * status, or -1. */
MUST_CHECK int run_summary_print(struct client *client, const struct run_status *status, bool json,
                                 struct error *err);

/* Prints whether a service's rollout is done or failing, and with `json` the status. For a failing
 * one it quotes the log of `crash`, unless that is zeroed. Returns the exit status, or -1. */
MUST_CHECK int run_summary_print_rollout(struct client *client, const struct run_status *status,
                                         struct attempt_id crash, bool json, struct error *err);

/* Adds why the first failed task failed, with the end of its log. Adds nothing if none failed. */
MUST_CHECK int run_summary_add_first_failure(struct client *client, const struct run_status *status,
                                             struct buf *out, struct error *err);

/* The same for `finish`, if that has failed. */
MUST_CHECK int run_summary_add_finish_failure(struct client *client,
                                              const struct run_status *status, struct buf *out,
                                              struct error *err);
