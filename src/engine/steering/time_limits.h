/* Brings a changed `timeout` to the attempts that are running. An agent keeps the time itself, so
 * that the limit holds even while there is no coordinator. */
#pragma once

#include "engine/state.h"

/* Sends the present `timeout` to each of the worker's attempts that began under an earlier
 * revision. Call it when the worker connects, and when the revision has changed. */
void time_limits_send(struct engine *engine, const struct worker *worker);
