/* A rendered run's coordinator is handed its file by the manifests, and its code by the image.
 *
 * New manifests restart it. It then takes them as a new revision: a service rolls over, any other
 * run that is going is stopped and resumed, and one at rest stays so. */
#pragma once

#include "coordinator/state.h"

/* For any other run these do nothing. */

/* Call at the start, once the run has been taken over. It fails only if there is no run yet. */
MUST_CHECK int manifest_update_take_up(struct coordinator *coordinator, struct error *err);

/* Goes on with a change that had to wait for the run to stop. */
void manifest_update_tend(struct coordinator *coordinator);

/* The user has stopped the run, so it does not go on once it has taken changed manifests. */
void manifest_update_stay_stopped(struct coordinator *coordinator);
