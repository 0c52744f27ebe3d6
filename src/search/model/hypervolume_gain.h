/* The expected improvement in hypervolume, which is the volume that the Pareto front dominates. All
 * objectives are minimised. The space that no point dominates is divided into boxes, over each of
 * which the expectation is a product with one factor for each objective. */
#pragma once

#include "search/model/gp.h"

struct hypervolume_gain;

/* `values` holds `len` points, each with a value for every objective. Volume counts up to a
 * reference point that lies beyond the front's ends. `len` must be at least 1. Where `has_floor` is
 * true, nothing is gained by going below the objective's least value. */
struct hypervolume_gain *hypervolume_gain_new(const double *values, size_t len, size_t objectives,
                                              const bool *has_floor);

void hypervolume_gain_free(struct hypervolume_gain *gain);
DEFINE_AUTO(struct hypervolume_gain, hypervolume_gain_free)

/* Returns the logarithm of the volume that a point with these predictions is expected to add, and
 * gives its derivatives by each mean and deviation. With many objectives the smallest boxes are
 * left out, so that it is a lower bound. */
double hypervolume_gain_log(struct hypervolume_gain *gain, const struct prediction *predictions,
                            struct prediction *slopes);
