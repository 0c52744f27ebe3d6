/* The values that one parameter can take. */
#pragma once

#include "base/json.h"
#include "spec/sweep/distribution.h"
#include "yaml/node.h"

struct domain {
    const struct distribution *distribution;

    json_t *values;              /* an array, for a constant or a categorical; or NULL */
    const double *probabilities; /* one for each value, if they are weighted */
    int64_t int_min, int_max;    /* of FAMILY_INTEGER */
    double min, max;             /* of FAMILY_UNIFORM */
    double mu, sigma;
    double a, b;

    double q;
    bool q_is_int; /* written as an integer, so the values are integers */
    int q_decimals, min_decimals;
};

/* Reads a map such as {min: 1, max: 5} into a zeroed domain. Fails with ERR_INVALID. The caller
 * frees the domain whether or not this succeeds. */
MUST_CHECK int domain_read(struct domain *domain, const struct node *node, struct arena *arena,
                           struct strlist *warnings, struct error *err);

void domain_free(struct domain *domain);

/* domain_quantise() returns the multiple of q nearest to `x`, and domain_step() returns min + index
 * * q. Both return new references, and give 0.3 rather than 0.30000000000000004. */
json_t *domain_quantise(const struct domain *domain, double x);
json_t *domain_step(const struct domain *domain, int64_t index);

/* Returns how many points a grid takes from the domain, capped at INT64_MAX, or 0 if a grid cannot
 * use it. */
int64_t domain_grid_size(const struct domain *domain);

/* False for a value that is not listed, or lies outside the bounds. */
bool domain_allows(const struct domain *domain, const json_t *value);

/* Reads one of the domain's values, as a new reference with the type that a draw would have: 1.0
 * for 1, if it is continuous. ERR_INVALID for any other value. */
MUST_CHECK int domain_expect_value(const struct domain *domain, const struct node *node,
                                   json_t **out, struct error *err);

/* False for a continuous domain. */
bool domain_is_discrete(const struct domain *domain);

/* As json_equal(), but 1 equals 1.0. */
bool domain_values_equal(const json_t *a, const json_t *b);

/* Removes each of `values` that equals an earlier one, and returns how many there were. */
size_t domain_drop_repeats(struct domain *domain);

/* Returns a new string that is the same for equal values, whatever the order of their keys. */
NEVER_NULL char *domain_value_identity(const json_t *value);
