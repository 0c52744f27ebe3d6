/* Draws allowed values for one part of a constrained space, with a bounded amount of work however
 * few are allowed. A value is identified by its share: how many of its parameter's draws lie below
 * it, from 0 to 1. */
#pragma once

#include "search/constraint/allowed_space.h"
#include "search/model/rng.h"

/* Sets the part's `is_rare` and `failure` from some random draws. */
void part_sampler_probe(const struct grid_index *grid_index, struct part *part);

/* Searches for allowed values, and sets the part's `witnesses` to those that it finds. */
void part_sampler_find_witnesses(const struct grid_index *grid_index, struct part *part);

/* Returns new `params` with allowed values for the part's active parameters, among them those in
 * `given`, which may be NULL. Returns NULL if it finds none. That happens only if the part is
 * empty, or because of `given`. */
json_t *part_sampler_draw(const struct grid_index *grid_index, const struct part *part,
                          const json_t *given, struct rng *rng);

/* Returns 0 if the part's clauses pass, and otherwise a measure of how far they are from that. */
double part_distance(const struct grid_index *grid_index, const struct part *part,
                     const json_t *params);
