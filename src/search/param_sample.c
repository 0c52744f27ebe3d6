#include "search/param_sample.h"

#include <float.h>
#include <math.h>

#include "search/model/linalg.h"
#include "search/model/quantile.h"

#define SIGMAS 3
#define BEYOND_SIGMAS 0.00135 /* the share of a normal that lies past them on one side */

/* Weighs the two ends, since their difference may overflow. */
static double interpolate(struct interval ends, double share)
{
    return clamp(ends.low * (1 - share) + ends.high * share, ends.low, ends.high);
}

/* Marsaglia and Tsang's method. It gives the logarithm, since a small shape's draws underflow. */
static double draw_log_gamma(struct rng *rng, double shape)
{
    if (shape < 1) {
        double log_scale = fmax(log(rng_unit(rng)) / shape, -DBL_MAX);
        return draw_log_gamma(rng, shape + 1) + log_scale;
    }
    double d = shape - 1.0 / 3;
    for (;;) {
        double x = rng_normal(rng);
        double root = 1 + x / (3 * sqrt(d));
        double v = root * root * root;
        if (v > 0 && log(rng_unit(rng)) < x * x / 2 + d * (1 - v + log(v)))
            return log(d) + log(v);
    }
}

static double draw_beta(struct rng *rng, double a, double b)
{
    double log_x = draw_log_gamma(rng, a);
    double log_y = draw_log_gamma(rng, b);
    return 1 / (1 + exp(log_y - log_x));
}

static size_t weighted_at(const double *probabilities, size_t count, double share)
{
    double left = share;
    size_t chosen = 0;
    for (size_t i = 0; i < count && left > 0; i++) {
        if (probabilities[i] > 0)
            chosen = i;
        left -= probabilities[i];
    }
    return chosen;
}

/* The interval that a search covers, before the distribution's scale is applied. */
static struct interval find_ends(const struct domain *domain)
{
    enum family family = domain->distribution->family;
    if (family == FAMILY_NORMAL)
        return (struct interval){ fmax(domain->mu - SIGMAS * domain->sigma, -DBL_MAX),
                                  fmin(domain->mu + SIGMAS * domain->sigma, DBL_MAX) };
    if (family == FAMILY_BETA)
        return (struct interval){ quantile_beta(domain->a, domain->b, BEYOND_SIGMAS),
                                  quantile_beta(domain->a, domain->b, 1 - BEYOND_SIGMAS) };
    if (family == FAMILY_INTEGER)
        return (struct interval){ (double)domain->int_min - 0.5, (double)domain->int_max + 0.5 };
    if (domain->distribution->scale == SCALE_LOG_VALUES)
        return (struct interval){ log(domain->min), log(domain->max) };
    return (struct interval){ domain->min, domain->max };
}

static double apply_scale(const struct domain *domain, double x)
{
    switch (domain->distribution->scale) {
    case SCALE_EXP:
        return exp(x);
    case SCALE_EXP_NEGATED:
        return exp(-x);
    case SCALE_LOG_VALUES:
        return clamp(exp(x), domain->min, domain->max);
    case SCALE_LINEAR:
        break;
    }
    return x;
}

static json_t *to_value(const struct domain *domain, double draw)
{
    double x = clamp(apply_scale(domain, draw), -DBL_MAX, DBL_MAX);
    return domain->distribution->quantised ? domain_quantise(domain, x) : json_real(x);
}

json_t *param_sample_draw(const struct domain *domain, struct rng *rng)
{
    size_t count = json_array_size(domain->values);
    uint64_t int_min = (uint64_t)domain->int_min;
    size_t index = 0;
    switch (domain->distribution->family) {
    case FAMILY_CONSTANT:
        break;
    case FAMILY_CHOICE:
        index = rng_up_to(rng, count - 1);
        break;
    case FAMILY_WEIGHTED:
        index = weighted_at(domain->probabilities, count, rng_unit(rng));
        break;
    case FAMILY_INTEGER:
        return json_integer(
            (int64_t)(int_min + rng_up_to(rng, (uint64_t)domain->int_max - int_min)));
    case FAMILY_UNIFORM:
        return to_value(domain, interpolate(find_ends(domain), rng_unit(rng)));
    case FAMILY_NORMAL:
        return to_value(domain, domain->mu + domain->sigma * rng_normal(rng));
    case FAMILY_BETA:
        return to_value(domain, draw_beta(rng, domain->a, domain->b));
    }
    return json_deep_copy(json_array_get(domain->values, index));
}

static json_t *integer_at(const struct domain *domain, double share)
{
    uint64_t max_steps = (uint64_t)domain->int_max - (uint64_t)domain->int_min;
    double steps = share * ((double)max_steps + 1);
    return json_integer((int64_t)((uint64_t)domain->int_min +
                                  (steps < (double)max_steps ? (uint64_t)steps : max_steps)));
}

json_t *param_sample_quantile(const struct domain *domain, double share)
{
    size_t count = json_array_size(domain->values);
    size_t index = 0;
    switch (domain->distribution->family) {
    case FAMILY_CONSTANT:
    case FAMILY_CHOICE:
        index = MIN((size_t)(share * (double)count), count - 1);
        break;
    case FAMILY_WEIGHTED:
        index = weighted_at(domain->probabilities, count, share);
        break;
    case FAMILY_INTEGER:
        return integer_at(domain, share);
    case FAMILY_UNIFORM:
        return to_value(domain, interpolate(find_ends(domain), share));
    case FAMILY_NORMAL:
        return to_value(domain, domain->mu + domain->sigma * quantile_normal(share));
    case FAMILY_BETA:
        return to_value(domain, quantile_beta(domain->a, domain->b, share));
    }
    return json_deep_copy(json_array_get(domain->values, index));
}

struct unit_scale unit_scale_make(const struct domain *domain)
{
    return (struct unit_scale){ domain, find_ends(domain) };
}

double unit_scale_number(const struct unit_scale *unit_scale, double position)
{
    const struct domain *domain = unit_scale->domain;
    /* exp(log(x)) is not quite x. */
    if (domain->distribution->scale == SCALE_LOG_VALUES && (position == 0 || position == 1))
        return position == 0 ? domain->min : domain->max;
    return clamp(apply_scale(domain, interpolate(unit_scale->ends, position)), -DBL_MAX, DBL_MAX);
}

json_t *unit_scale_value(const struct unit_scale *unit_scale, double position)
{
    const struct domain *domain = unit_scale->domain;
    if (domain->distribution->family == FAMILY_INTEGER)
        return integer_at(domain, position);
    double x = unit_scale_number(unit_scale, position);
    return domain->distribution->quantised ? domain_quantise(domain, x) : json_real(x);
}

double unit_scale_position(const struct unit_scale *unit_scale, double number)
{
    enum scale scale = unit_scale->domain->distribution->scale;
    double draw = scale == SCALE_LINEAR ? number : log(fmax(number, 0));
    if (scale == SCALE_EXP_NEGATED)
        draw = -draw;
    double half_length = unit_scale->ends.high / 2 - unit_scale->ends.low / 2;
    return half_length > 0 ? (draw / 2 - unit_scale->ends.low / 2) / half_length : 0.5;
}
