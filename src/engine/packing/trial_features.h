/* Turns a task's parameters into numbers from which its memory and its duration can be predicted.
 * Tasks with like parameters get like numbers. */
#pragma once

#include <stddef.h>

#include "wire/binary_codec.h"

#define MAX_FEATURES 30

/* A value of 1 stands for a difference that may well change the logarithm of a size by 1. */
struct trial_features {
    double values[MAX_FEATURES];
};

/* Gives each feature its place, in the order in which they were first seen. A zeroed table is
 * empty. Features that find it full are left out. */
struct feature_table {
    size_t len;
    int64_t keys[MAX_FEATURES];
    double origins[MAX_FEATURES]; /* a number is measured from the first value that it had */
};

/* Returns the features of a JSON object, and adds those that are new to the table. */
struct trial_features trial_features_read(struct feature_table *table, const char *params);

void feature_table_code(struct codec *codec, struct feature_table *table);
