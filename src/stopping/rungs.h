/* The iterations at which early stopping compares trials. */
#pragma once

#include "spec/spec.h"

#define RUNGS_MAX 100

struct rungs {
    int64_t at[RUNGS_MAX]; /* rising, and at least 1 */
    size_t len;
};

/* Returns no rungs if there is no early stopping, or if it places them itself, as `auto` does. */
struct rungs rungs_of(const struct spec_stopping *stopping);

/* True if the rungs go on for longer than any trial would. */
bool rungs_are_endless(const struct spec_stopping *stopping);

/* Returns what the rungs count: the name in `metric.step`, or "report". */
const char *rungs_unit(const struct spec_metric *metric);
