#include "spec/sweep/distribution.h"

#include "base/text.h"

#define BIT(family) (1U << (family))

const struct distribution distributions[] = {
    { "constant", FAMILY_CONSTANT, SCALE_LINEAR, false, "always `value`" },
    { "categorical", FAMILY_CHOICE, SCALE_LINEAR, false,
      "one of `values`, with equal probability" },
    { "categorical_w_probabilities", FAMILY_WEIGHTED, SCALE_LINEAR, false,
      "one of `values`, with probabilities that add up to 1" },
    { "int_uniform", FAMILY_INTEGER, SCALE_LINEAR, false, "a whole number; both ends count" },
    { "uniform", FAMILY_UNIFORM, SCALE_LINEAR, false, "U(min, max)" },
    { "q_uniform", FAMILY_UNIFORM, SCALE_LINEAR, true, "`uniform`, rounded" },
    { "log_uniform_values", FAMILY_UNIFORM, SCALE_LOG_VALUES, false, "exp(U(ln min, ln max))" },
    { "q_log_uniform_values", FAMILY_UNIFORM, SCALE_LOG_VALUES, true,
      "`log_uniform_values`, rounded" },
    { "log_uniform", FAMILY_UNIFORM, SCALE_EXP, false,
      "exp(U(min, max)): the bounds are exponents" },
    { "q_log_uniform", FAMILY_UNIFORM, SCALE_EXP, true, "`log_uniform`, rounded" },
    { "inv_log_uniform", FAMILY_UNIFORM, SCALE_EXP_NEGATED, false,
      "exp(-U(min, max)): the bounds are exponents" },
    { "inv_log_uniform_values", FAMILY_UNIFORM, SCALE_LOG_VALUES, false,
      "from min to max with a log-uniform inverse, which is `log_uniform_values` again" },
    { "normal", FAMILY_NORMAL, SCALE_LINEAR, false, "N(mu, sigma)" },
    { "q_normal", FAMILY_NORMAL, SCALE_LINEAR, true, "`normal`, rounded" },
    { "log_normal", FAMILY_NORMAL, SCALE_EXP, false, "exp(N(mu, sigma))" },
    { "q_log_normal", FAMILY_NORMAL, SCALE_EXP, true, "`log_normal`, rounded" },
    { "beta", FAMILY_BETA, SCALE_LINEAR, false, "Beta(a, b)" },
    { "q_beta", FAMILY_BETA, SCALE_LINEAR, true, "`beta`, rounded" },
    { 0 },
};

const struct distribution_option distribution_options[] = {
    { "value", DISTRIBUTION_OPTION_ANY, BIT(FAMILY_CONSTANT), .required = true },
    { "values", DISTRIBUTION_OPTION_LIST, BIT(FAMILY_CHOICE) | BIT(FAMILY_WEIGHTED),
      .required = true },
    { "probabilities", DISTRIBUTION_OPTION_LIST, BIT(FAMILY_WEIGHTED), .required = true },
    { "min", DISTRIBUTION_OPTION_NUMBER, BIT(FAMILY_INTEGER) | BIT(FAMILY_UNIFORM),
      .required = true },
    { "max", DISTRIBUTION_OPTION_NUMBER, BIT(FAMILY_INTEGER) | BIT(FAMILY_UNIFORM),
      .required = true },
    { "mu", DISTRIBUTION_OPTION_NUMBER, BIT(FAMILY_NORMAL), .fallback = 0 },
    { "sigma", DISTRIBUTION_OPTION_NUMBER, BIT(FAMILY_NORMAL), .fallback = 1 },
    { "a", DISTRIBUTION_OPTION_NUMBER, BIT(FAMILY_BETA), .fallback = 1 },
    { "b", DISTRIBUTION_OPTION_NUMBER, BIT(FAMILY_BETA), .fallback = 1 },
    { "q", DISTRIBUTION_OPTION_NUMBER, 0, .fallback = 1 },
    { 0 },
};

const struct distribution *distribution_find(const char *name)
{
    for (const struct distribution *row = distributions; row->name; row++)
        if (text_equal(row->name, name))
            return row;
    return NULL;
}

const struct distribution_option *distribution_find_option(const char *name)
{
    for (const struct distribution_option *row = distribution_options; row->name; row++)
        if (text_equal(row->name, name))
            return row;
    return NULL;
}

bool distribution_takes(const struct distribution *distribution,
                        const struct distribution_option *option)
{
    if (option->families == 0)
        return distribution->quantised;
    return option->families & BIT(distribution->family);
}
