/* Samples one parameter's distribution, and maps its range to the interval from 0 to 1. */
#pragma once

#include "search/model/rng.h"
#include "spec/sweep/domain.h"

/* Returns a random value as a new reference. A real is always finite. */
json_t *param_sample_draw(const struct domain *domain, struct rng *rng);

/* Returns, as a new reference, the value that `share` of all draws lie below. The share is strictly
 * between 0 and 1. */
json_t *param_sample_quantile(const struct domain *domain, double share);

struct interval {
    double low, high;
};

/* Maps a range of numbers to positions from 0 to 1, on the range's own linear or logarithmic scale.
 * For a normal distribution it covers three standard deviations each way, and for a beta
 * distribution the same share of the draws. The domain must not be a list of values. */
struct unit_scale {
    const struct domain *domain;
    struct interval ends;
};

struct unit_scale unit_scale_make(const struct domain *domain);

/* unit_scale_number() returns the number at a position before any rounding. unit_scale_value()
 * rounds it as the domain says, and returns a new reference. */
double unit_scale_number(const struct unit_scale *unit_scale, double position);
json_t *unit_scale_value(const struct unit_scale *unit_scale, double position);

/* The result is below 0 or above 1 for a number that the scale does not cover. */
double unit_scale_position(const struct unit_scale *unit_scale, double number);
