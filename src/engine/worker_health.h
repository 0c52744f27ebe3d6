/* Finds the worker that fails tasks which succeed elsewhere.
 *
 * A worker that fails three different tasks in a row is a suspect. While a better one exists, it
 * rests a second longer after each further one, and leaves one of them for that other to try. Once
 * one succeeds elsewhere, the suspect is retired and its failures are refunded. The evidence comes
 * from ordinary retries, so with `retries: 0` there is none. */
#pragma once

#include "engine/state.h"

void worker_health_on_failure(struct engine *engine, struct worker *worker, const struct task *task,
                              int64_t now_ms);
void worker_health_on_success(struct engine *engine, struct worker *worker, const struct task *task,
                              int64_t now_ms);

bool worker_health_has_failed(const struct worker *worker, int64_t task);

/* True if the worker is a suspect and some other can take its place. */
bool worker_health_is_quarantined(const struct engine *engine, const struct worker *worker);

/* True if the task may yet get a refund, and so must stay in the ledger. */
bool worker_health_may_refund(const struct engine *engine, int64_t task);
