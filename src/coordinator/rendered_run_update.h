/* A run made by `drover render` gets its file from the manifests and its code from the image.
 *
 * New manifests restart the coordinator, which then takes them as a new revision. A service rolls
 * over to it, any other active run is stopped and resumed, and an inactive run stays inactive. For
 * a run that was not rendered, these functions do nothing. */
#pragma once

#include "coordinator/lifecycle.h"

/* Start one zeroed, with the borrowed pointers set. */
struct manifest_update {
    struct event_loop *loop;
    struct loaded_run *run;
    struct lifecycle *lifecycle;
    struct artifact_store *artifacts;
    struct status_file *status_file;
    bool awaits_stop; /* the manifests are taken once the run has stopped */
};

/* Call this at the start, once the run has been taken over. It fails only if there is no run yet
 * and the manifests cannot start one, or if the store cannot be written. */
MUST_CHECK int manifest_update_start(struct manifest_update *update, struct error *err);

/* Goes on with a change that had to wait for the run to stop. */
void manifest_update_step(struct manifest_update *update);

/* Call this when the user stops the run, so that it is not resumed after the change. */
void manifest_update_stay_stopped(struct engine *engine);
