/* A command and the runner around it. */
#pragma once

#include "world.h"

/* The world owns the job. It goes on from the checkpoint `restored`, unless that is 0. */
struct job *attempt_result_new(struct world *world, int64_t worker, struct attempt_id id,
                               int64_t restored);

/* Runs one epoch, or waits for an upload. */
void job_tick(struct world *world, struct job *job, bool on_bad_worker);

/* With no grace it ends at once. Otherwise it may save first. */
void job_stop(struct job *job, enum outcome outcome, int64_t grace_ms);

/* That rank's part in the same attempt; NULL if it never began. */
const struct job *job_of_rank(const struct world *world, const struct job *job, int64_t rank);

bool job_has_succeeded(const struct job *job);

/* A new coordinator does not know which rank ended first, so there an echo counts too. */
bool job_failed_by_itself(const struct job *job);
