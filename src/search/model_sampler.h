/* Keeps the trials for a method that learns from them, poses its puzzles and holds its answers.
 * Functions mean what their namesakes in source.h do. */
#pragma once

#include "search/grid_index.h"
#include "search/source.h"

struct adviser;

/* Both must outlive it. */
struct adviser *adviser_new(const struct spec *spec, const struct lattice *lattice);
void adviser_free(struct adviser *adviser);

void adviser_tell(struct adviser *adviser, const struct trial *trial);

/* How many more must at least be made before it has advice. */
size_t adviser_trials_lacking(const struct adviser *adviser);

bool adviser_is_ready(const struct adviser *adviser, int64_t cursor);
struct puzzle *adviser_pose(const struct adviser *adviser, int64_t seed, int64_t cursor);
void adviser_accept(struct adviser *adviser, const struct puzzle *solved);

/* Returns new `params`, perhaps partial; or NULL if it has no more. Rank 0 is the best. */
json_t *adviser_advice(const struct adviser *adviser, int64_t cursor, size_t rank);
