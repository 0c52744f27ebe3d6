/* The distributions that a parameter can name, and the keys that describe one. */
#pragma once

#include <stdbool.h>

enum family {
    FAMILY_CONSTANT,
    FAMILY_CHOICE,
    FAMILY_WEIGHTED,
    FAMILY_INTEGER,
    FAMILY_UNIFORM,
    FAMILY_NORMAL,
    FAMILY_BETA,
};

/* How a draw x from the family becomes the value. */
enum scale {
    SCALE_LINEAR,
    SCALE_EXP,         /* exp(x) */
    SCALE_EXP_NEGATED, /* exp(-x) */
    SCALE_LOG_VALUES,  /* exp(x), with x drawn between the logarithms of the bounds */
};

struct distribution {
    const char *name;
    enum family family;
    enum scale scale;
    bool quantised;
    const char *help;
};

/* Ends with a row that has no name. */
extern const struct distribution distributions[];

/* NULL if there is none. */
const struct distribution *distribution_find(const char *name);

enum distribution_option_type {
    DISTRIBUTION_OPTION_ANY,
    DISTRIBUTION_OPTION_LIST,
    DISTRIBUTION_OPTION_NUMBER,
};

/* A key of a parameter, apart from `distribution`, `parameters` and `when`. */
struct distribution_option {
    const char *name;
    enum distribution_option_type type;
    unsigned families; /* a bit for each family that takes it; 0 for the quantized distributions */
    bool required;
    double fallback;
};

/* Ends with a row that has no name. */
extern const struct distribution_option distribution_options[];

/* NULL if there is none. */
const struct distribution_option *distribution_find_option(const char *name);

bool distribution_takes(const struct distribution *distribution,
                        const struct distribution_option *option);
