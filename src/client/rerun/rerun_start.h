/* Carries out a plan: downloads the task's folders, builds its assignment, and becomes the agent
 * that runs it. See wire/rerun_request.h. */
#pragma once

#include "client/rerun/rerun_plan.h"

/* Returns only if it fails, and has then left no files. It disconnects the client, so that the run
 * does not wait for the rerun. `words` are as in struct rerun_request. */
MUST_CHECK int rerun_start(struct client *client, const struct rerun_plan *plan,
                           const struct strlist *words, struct error *err);
