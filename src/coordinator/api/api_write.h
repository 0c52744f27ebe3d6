/* The control calls that change a run. Each makes the run writable before it changes anything.
 *
 * The attachment of "submit", "resume" and "recover" is the submitter's environment, followed by
 * any submission. In a pod, an empty environment stands for the pod's own. Those three calls answer
 * {"warnings": [...]}. */
#pragma once

#include "coordinator/api/call.h"

/* {"name"}: stores a new run and starts it. */
api_write_fn api_write_submit;

/* {"retry", "unscale", "fall_back"}: goes on with a run, under a new revision if one is attached.
 * "unscale" forgets what "scale" set. With "fall_back", a service that was stopped in a failing
 * rollout goes back to the revision that last served. "base_revision" is the one that the attached
 * revision was made from, and "change_id" and "by" are for the record of steering.
 *
 * If a job, a sweep or a queue took the revision without a stop, the answer has "live" and perhaps
 * a "warning". See coordinator/live_update.h. */
api_write_fn api_write_resume;

/* Takes over a run whose coordinator died, and otherwise does nothing. */
api_write_fn api_write_recover;

/* Gives an inactive run the attached revision, and starts nothing. No client can call this. */
api_write_fn api_write_revise;

/* {"now", "return_all"}: starts to stop the run. "now" kills its tasks without a grace period, and
 * "return_all" gives every unfinished item back to Redis. The attachment is the caller's
 * environment. */
api_write_fn api_write_stop;

/* {"parallel"}: sets how many tasks or replicas run at once. Answers {"parallel"}, and may add a
 * "warning". */
api_write_fn api_write_scale;

/* Makes the coordinator exit. ERR_CONFLICT if it drives the run. */
api_write_fn api_write_quit;

/* Makes a call on behalf of a supervised coordinator, which needs nothing from a client.
 * `submission` may be NULL. */
MUST_CHECK int api_write_call_self(struct loaded_run *run, struct lifecycle *lifecycle,
                                   api_write_fn *handler, const struct buf *submission,
                                   int64_t now_ms, struct error *err);
