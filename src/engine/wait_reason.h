/* Explains to the user what a run is waiting for. */
#pragma once

#include "engine/state.h"

/* Adds why the run has fewer tasks going than it was asked to have. False if it is not waiting. */
bool wait_reason_explain(const struct engine *engine, int64_t now_ms, struct buf *out);

/* The reasons below are shared by the workloads. */

/* Adds why a worker has not started, is silent or is being rested. False if none is. */
bool wait_reason_workers(const struct engine *engine, int64_t now_ms, struct buf *out);

/* Adds which task is pausing before a retry. False if none is. */
bool wait_reason_backoff(const struct engine *engine, int64_t now_ms, struct buf *out);

/* For a halting run: adds how its tasks are being stopped, if any are left. */
void wait_reason_stopping(const struct engine *engine, struct buf *out);

/* Adds what keeps the run's parallelism below the number that was asked for. */
void wait_reason_limit(const struct engine *engine, struct buf *out);

/* Appends that a worker could not reach the coordinator, with the platform's remedy for that. */
void wait_reason_add_unreachable(const struct engine *engine, struct buf *out);
