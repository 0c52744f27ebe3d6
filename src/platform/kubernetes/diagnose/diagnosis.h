/* Turns what Kubernetes shows into a cause and a remedy. All of it is pure. Of a pod it reads only
 * `metadata` (but for managedFields), `spec.nodeName` and `status`. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "spec/spec.h"

/* Any of the objects may be NULL. */
struct evidence {
    const struct spec *spec; /* NULL if it is not known, as for a coordinator that is woken */
    bool is_coordinator;
    const json_t *owner; /* the Job or Deployment, without `spec.template` */
    const json_t *pod;
    const json_t *claim;  /* the coordinator's */
    const json_t *events; /* an array, of those objects, in any order */

    /* How long the pod has been waited for. Only time tells a cluster without an autoscaler from
     * one whose autoscaler has not spoken yet. */
    int64_t waited_ms;

    bool requires_spot; /* under `spot: prefer` */
};

enum outlook {
    OUTLOOK_STARTING, /* nothing is amiss */
    OUTLOOK_DELAYED,  /* it may yet start by itself */
    OUTLOOK_HOPELESS, /* not until somebody changes something */
};

/* For a pod that does not run yet, or does not exist. Adds "cause; remedy" on one line. The text
 * names no pod or time, so it stays the same while the cause does. */
enum outlook diagnose_wait(const struct evidence *evidence, struct buf *out);

enum pod_termination {
    POD_TERMINATION_ORDINARY, /* it exited, and Kubernetes had no hand in that */
    POD_TERMINATION_DISRUPTED,
    POD_TERMINATION_OUT_OF_MEMORY, /* these two are its tasks' doing */
    POD_TERMINATION_OUT_OF_DISK,
};

/* For a worker's pod that has ended or is being deleted, as it was last seen. Adds what follows
 * "worker 3 ", as in "was evicted from node gpu-1, which is being drained". */
enum pod_termination diagnose_end(const struct evidence *evidence, struct buf *out);

/* Rewrites an ERR_DENIED from the API server as cause and remedy. Other errors stay as they are. */
void diagnose_refusal(struct error *err);
