/* What is said of a run as it starts, and as it ends. */
#pragma once

#include "client/client.h"

/* Says on stderr what has just been set going, and for a service how to reach it. */
void summary_announce(const json_t *status, bool detached);

/* Says how a run ended: what went wrong and what to do, on stderr; and on stdout the best trial
 * with the command that repeats it, or with `json` the whole status. Returns the exit status. */
MUST_CHECK int summary_print(struct client *client, const json_t *status, bool json,
                             struct error *err);

/* The same for a rollout that is done or failing. It quotes `crash`, unless its task is 0. */
MUST_CHECK int summary_print_rollout(struct client *client, const json_t *status,
                                     struct attempt_id crash, bool json, struct error *err);

/* Adds why the first failed task failed, with its last lines; nothing if none has. */
MUST_CHECK int summary_add_first_failure(struct client *client, const json_t *status,
                                         struct buf *out, struct error *err);
