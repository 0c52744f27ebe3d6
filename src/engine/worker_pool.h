/* Keeps as many workers as there is work for, and no more. */
#pragma once

#include "engine/state.h"

/* Gives up on the workers that have gone silent. Returns when the next one would be. */
int64_t worker_pool_expire(struct engine *engine, int64_t now_ms);

/* Starts or retires workers so that `demand` tasks can run at once. A busy one is never retired.
 * Returns when it wants to try a start that it has put off, or NEVER_MS. */
int64_t worker_pool_resize(struct engine *engine, int64_t demand, int64_t now_ms);

/* True if it takes tasks, or will once it has started. */
bool worker_pool_is_usable(const struct engine *engine, const struct worker *worker);

/* Usable, and not marked as one too many. */
bool worker_pool_is_staying(const struct engine *engine, const struct worker *worker);

/* How many more tasks it can start now. */
int64_t worker_pool_free_slots(const struct engine *engine, const struct worker *worker);

/* Adds a worker as the file describes it. Only the second asks the backend to start it, which
 * leaves time to change its record. With `nodes` that starts a whole gang, and gives its leader. */
struct worker *worker_pool_add(struct engine *engine);
struct worker *worker_pool_start(struct engine *engine);

/* It gets no more tasks, and goes when it has none. */
void worker_pool_drain(struct engine *engine, struct worker *worker);

/* Retires each worker that takes no more tasks and has none left. */
void worker_pool_release(struct engine *engine);

/* Replaces workers with larger ones, for the tasks that wait for more memory. */
void worker_pool_enlarge(struct engine *engine, int64_t now_ms);
