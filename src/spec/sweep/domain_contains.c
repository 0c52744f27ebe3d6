/* The functions of domain.h that say whether a value is one of a domain's. */
#include "spec/sweep/domain.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "yaml/expect.h"

#define MAX_LISTING_LEN 200

static bool is_within_bounds(const struct domain *domain, double value)
{
    enum scale scale = domain->distribution->scale;
    double x = scale == SCALE_EXP ? log(value) : scale == SCALE_EXP_NEGATED ? -log(value) : value;
    double slack = domain->distribution->quantised ? domain->q / 2 : 0;
    if (slack > 0 && (scale == SCALE_EXP || scale == SCALE_EXP_NEGATED))
        return true;
    return x >= domain->min - slack && x <= domain->max + slack;
}

bool domain_allows(const struct domain *domain, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(domain->values); i++)
        if (json_equal(json_array_get(domain->values, i), value))
            return true;
    if (domain->values || !json_is_number(value))
        return false;
    if (domain->distribution->family == FAMILY_INTEGER)
        return json_is_integer(value) && json_integer_value(value) >= domain->int_min &&
               json_integer_value(value) <= domain->int_max;
    return domain->distribution->family != FAMILY_UNIFORM ||
           is_within_bounds(domain, json_number_value(value));
}

bool domain_is_discrete(const struct domain *domain)
{
    return domain->values || domain->distribution->family == FAMILY_INTEGER ||
           domain->distribution->quantised;
}

bool domain_values_equal(const json_t *a, const json_t *b)
{
    if (json_is_number(a) && json_is_number(b) && json_typeof(a) != json_typeof(b))
        return json_number_value(a) == json_number_value(b);
    return json_equal(a, b);
}

static json_t *find_listed(const json_t *values, const json_t *value)
{
    json_t *alike = NULL;
    for (size_t i = 0; i < json_array_size(values); i++) {
        json_t *listed = json_array_get(values, i);
        if (json_equal(listed, value))
            return listed;
        if (!alike && domain_values_equal(listed, value))
            alike = listed;
    }
    return alike;
}

static int expect_listed(const json_t *values, const struct node *node, json_t **out,
                         struct error *err)
{
    AUTO(strlist_free) struct strlist ignored_warnings = { 0 };
    AUTO_JSON json_t *value = NULL;
    if (expect_json(node, &ignored_warnings, &value, err) < 0)
        return -1;
    json_t *listed = find_listed(values, value);
    if (listed) {
        *out = json_deep_copy(listed);
        return 0;
    }
    AUTO_FREE char *listing = json_format(values);
    AUTO_FREE char *what = strlen(listing) > MAX_LISTING_LEN
                               ? xstrdup("one of the parameter's `values`")
                               : xasprintf("one of the parameter's values, %s", listing);
    return expected(err, node, what);
}

static int expect_integer(const struct domain *domain, const struct node *node, json_t **out,
                          struct error *err)
{
    int64_t number;
    if (expect_int(node, &number, err) < 0)
        return -1;
    if (number < domain->int_min || number > domain->int_max)
        return node_error(err, node,
                          "%" PRId64 " is outside the parameter's range, %" PRId64 " to %" PRId64
                          "; change it, or widen the range",
                          number, domain->int_min, domain->int_max);
    *out = json_integer(number);
    return 0;
}

/* A grid steps from `min`, and a draw rounds to a multiple of q. NULL if neither gives `x`. */
static json_t *find_quantised(const struct domain *domain, double x)
{
    AUTO_JSON json_t *rounded = domain_quantise(domain, x);
    if (json_number_value(rounded) == x)
        return STEAL(rounded);
    double steps = round((x - domain->min) / domain->q);
    if (!(steps >= 0 && steps < (double)domain_grid_size(domain)))
        return NULL;
    AUTO_JSON json_t *stepped = domain_step(domain, (int64_t)steps);
    return json_number_value(stepped) == x ? STEAL(stepped) : NULL;
}

int domain_expect_value(const struct domain *domain, const struct node *node, json_t **out,
                        struct error *err)
{
    if (domain->values)
        return expect_listed(domain->values, node, out, err);
    if (domain->distribution->family == FAMILY_INTEGER)
        return expect_integer(domain, node, out, err);
    double x;
    if (expect_real(node, &x, err) < 0)
        return -1;
    AUTO_JSON json_t *value =
        domain->distribution->quantised ? find_quantised(domain, x) : json_real(x);
    if (!value)
        return node_error(err, node, "%.64s is not on the parameter's steps of %g; round it",
                          node->text, domain->q);
    if (!domain_allows(domain, value))
        return node_error(err, node,
                          "%.64s is outside the parameter's range; change it, or widen the range",
                          node->text);
    *out = STEAL(value);
    return 0;
}
