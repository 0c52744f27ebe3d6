/* Draws from a parameter's distribution. */
#pragma once

#include "search/model/rng.h"
#include "spec/sweep/domain.h"

/* Returns a new value. A real is always finite. */
json_t *sample(const struct domain *domain, struct rng *rng);

/* The same, for the value that `share` of the draws lie below: strictly between 0 and 1. */
json_t *sample_at(const struct domain *domain, double share);

struct interval {
    double low, high;
};

/* Lays a domain of numbers, which lists no values, along the places from 0 to 1, on its own scale.
 * Of a normal it covers three deviations each way, and of a beta the same share of the draws. */
struct ruler {
    const struct domain *domain;
    struct interval ends;
};

struct ruler ruler_make(const struct domain *domain);

/* What lies at a place: before any rounding, and as a new value. */
double ruler_number(const struct ruler *ruler, double place);
json_t *ruler_value(const struct ruler *ruler, double place);

/* It is below 0 or above 1 for a number that the ruler does not cover. */
double ruler_place(const struct ruler *ruler, double number);
