/* Scale to zero: when a service with `autoscale.min: 0` gives up its last replicas, and when it
 * starts one again. The scaling rule decides only among the numbers from 1 up.
 *
 * An idle service first has its connections diverted to its balancer, which holds them. Its
 * replicas go only once that has taken effect and they have been seen idle afterwards. A connection
 * that comes at any moment therefore either keeps them, or is held for the next replica. */
#pragma once

#include "engine/state.h"

enum sleep_phase {
    SLEEP_AWAKE,
    SLEEP_ASLEEP,
    SLEEP_WAKING, /* it has served before, and no replica is ready */
    SLEEP_NEVER,  /* it is not running, or may not sleep */
};

/* Takes what the balancer has seen since the last call. */
void sleep_on_traffic(struct engine *engine, struct service_traffic traffic, int64_t now_ms);

/* Takes a worker's sample, which tells of the connections that do not go through the balancer. */
void sleep_on_sample(struct engine *engine, const struct usage_sample *sample, int64_t now_ms);

/* Sets the number of replicas to 0 or back to 1. Returns when it next needs a call. */
int64_t sleep_run(struct engine *engine, int64_t now_ms);

/* True if new connections are to be held, even if a replica is ready. */
bool sleep_diverts(const struct engine *engine);

enum sleep_phase sleep_phase(const struct engine *engine);

/* Returns what keeps an idle service from sleeping, or NULL. */
const char *sleep_obstacle(const struct engine *engine, int64_t now_ms);
