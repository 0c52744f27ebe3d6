/* Passes the workers' usage to the scaling rule, and records what the rule decides. */
#pragma once

#include "engine/state.h"

/* Does nothing without `autoscale`, or while a service sleeps. Returns when it next needs a call.
 */
int64_t autoscale_driver_run(struct engine *engine, int64_t now_ms);

/* Records a decision that was not the rule's, and makes the rule forget what came before it. */
void autoscale_driver_restart_at(struct engine *engine, int64_t workers, const char *reason,
                                 int64_t now_ms);

/* True if `a` is the better one to remove: it is not working yet, or has less load than `b`. */
bool autoscale_driver_is_idler(const struct engine *engine, const struct worker *a,
                               const struct worker *b, int64_t now_ms);
