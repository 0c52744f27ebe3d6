/* The state of a method that learns from results: the trials so far, encoded for the model, and the
 * model's latest suggestions. The functions have the contracts of their counterparts in
 * task_source.h. */
#pragma once

#include "search/grid_index.h"
#include "search/task_source.h"

struct model_sampler;

/* The spec and the grid index must outlive the sampler. */
struct model_sampler *model_sampler_new(const struct spec *spec,
                                        const struct grid_index *grid_index);
void model_sampler_free(struct model_sampler *sampler);

void model_sampler_tell(struct model_sampler *sampler, const struct trial *trial);
void model_sampler_use_estimator(struct model_sampler *sampler, struct loss_estimator estimator);

/* Returns how many more trials must be made, at least, before the model is used. */
size_t model_sampler_startup_trials_left(const struct model_sampler *sampler);

/* True once there are enough results for the model to be used. */
bool model_sampler_has_started(const struct model_sampler *sampler);

bool model_sampler_is_ready(const struct model_sampler *sampler, int64_t cursor);
struct suggest_job *model_sampler_start_job(const struct model_sampler *sampler, int64_t seed,
                                            int64_t cursor);
void model_sampler_finish_job(struct model_sampler *sampler, const struct suggest_job *job);

/* Has a job suggest only points that are as near to the `given` values as the space allows. `whole`
 * is a complete configuration that has them. */
void model_sampler_pin(const struct model_sampler *sampler, struct suggest_job *job,
                       const json_t *given, const json_t *whole);

/* Returns a solved job's suggestions as a new array, best first. */
json_t *model_sampler_decode(const struct model_sampler *sampler, const struct suggest_job *job);

/* Returns the suggestion of this rank for the cursor as a new reference, or NULL if there are no
 * more. Rank 0 is the best. Parameters that cannot vary are missing from it. */
json_t *model_sampler_suggestion(const struct model_sampler *sampler, int64_t cursor, size_t rank);
