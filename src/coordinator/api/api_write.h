/* The control calls that change a run. */
#pragma once

#include "coordinator/api/call.h"

/* The attachment of these three is the submitter's environment, and then any submission. In a pod,
 * an empty environment stands for the pod's own. Each answers {"warnings": [...]}. */

/* {"name"}: stores a new run and starts it. */
call_fn steer_submit;

/* {"retry", "unscale", "fall_back"}: goes on with a run, under a new revision if one is attached.
 * "unscale" forgets what "scale" set. With "fall_back", a service that was stopped in a failing
 * rollout goes back to what served. */
call_fn steer_resume;

/* Takes over a run whose coordinator died, and otherwise does nothing. */
call_fn steer_recover;

/* Gives a run at rest the attached revision, and starts nothing. No client can call this. */
call_fn steer_revise;

/* Makes one of those calls for a coordinator in a pod, which needs nothing from a client.
 * `submission` may be NULL. */
MUST_CHECK int api_write_unasked(struct coordinator *coordinator, call_fn *call,
                                 const struct buf *submission, struct error *err);

/* {"now": bool}: starts to stop the run; `now` kills its tasks without a grace. The attachment is
 * the caller's environment. */
call_fn steer_stop;

/* {"parallel"} */
call_fn steer_scale;

/* Makes the coordinator exit. */
call_fn steer_quit;
