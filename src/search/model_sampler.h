/* Keeps the trials for a method that learns from them, poses its puzzles and holds its answers.
 * Functions mean what their namesakes in source.h do. */
#pragma once

#include "search/grid_index.h"
#include "search/source.h"

struct model_sampler;

/* Both must outlive it. */
struct model_sampler *model_sampler_new(const struct spec *spec,
                                        const struct grid_index *grid_index);
void model_sampler_free(struct model_sampler *sampler);

void model_sampler_tell(struct model_sampler *sampler, const struct trial *trial);

/* How many more must at least be made before it has advice. */
size_t model_sampler_trials_lacking(const struct model_sampler *sampler);

bool model_sampler_is_ready(const struct model_sampler *sampler, int64_t cursor);
struct suggest_job *model_sampler_pose(const struct model_sampler *sampler, int64_t seed,
                                       int64_t cursor);
void model_sampler_accept(struct model_sampler *sampler, const struct suggest_job *solved);

/* Returns new `params`, perhaps partial; or NULL if it has no more. Rank 0 is the best. */
json_t *model_sampler_advice(const struct model_sampler *sampler, int64_t cursor, size_t rank);
