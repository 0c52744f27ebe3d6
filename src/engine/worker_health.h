/* Finds a faulty worker: one that fails tasks which then succeed elsewhere.
 *
 * A worker that fails three different tasks in a row is quarantined, as long as a healthier worker
 * exists. It then pauses a second longer after each further failure, and leaves one of the failed
 * tasks for another worker to try. Once one of them succeeds elsewhere, the worker is retired and
 * the retries that it cost are refunded. The evidence comes from ordinary retries, so with
 * `retries: 0` there is none. */
#pragma once

#include "engine/state.h"

/* Call after an attempt on the worker has been charged as a failure. */
void worker_health_on_failure(struct engine *engine, struct worker *worker, const struct task *task,
                              int64_t now_ms);

/* Call after an attempt on the worker has given a result. */
void worker_health_on_success(struct engine *engine, struct worker *worker, const struct task *task,
                              int64_t now_ms);

/* True if the task has failed on this worker since the worker's last success. */
bool worker_health_has_failed(const struct worker *worker, int64_t task);

bool worker_health_is_quarantined(const struct engine *engine, const struct worker *worker);

/* True if the task may yet get its retries refunded, and so must stay in memory. */
bool worker_health_may_refund(const struct engine *engine, int64_t task);
