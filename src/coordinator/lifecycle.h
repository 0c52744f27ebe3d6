/* A coordinator drives its run from a client's word until the run has ended. */
#pragma once

#include "coordinator/state.h"

/* Starts to drive, adopting the workers that an earlier coordinator left. Takes the backend. */
MUST_CHECK int lifecycle_start(struct coordinator *coordinator, struct backend *backend,
                               const struct strlist *environment, struct error *err);

/* Observes and decides. Returns when it next needs a call. */
int64_t lifecycle_step(struct coordinator *coordinator, int64_t now_ms);

/* Lets go of the run as it stands. Any workers go on by themselves. */
void lifecycle_release(struct coordinator *coordinator);

/* True if the run should be going, but the coordinator that drove it has died. */
bool lifecycle_is_orphaned(const struct coordinator *coordinator);

/* Takes the backend of a running service's new revision, in place of the one that it has. */
void lifecycle_swap(struct coordinator *coordinator, struct backend *backend,
                    const struct strlist *environment);
