/* Estimates which of a sweep's parameters mattered, with a random forest. It uses only the order of
 * the trials' values and of each parameter's values, so neither a log scale nor an outlier changes
 * the result. */
#pragma once

#include "coordinator/api_types/task_row.h"

#define IMPORTANCE_MIN_TRIALS 16

struct importance;

NEVER_NULL struct importance *importance_new(bool maximize);

void importance_free(struct importance *importance);
DEFINE_AUTO(struct importance, importance_free)

/* Adds a trial, unless it has not ended. A pruned trial counts with the value that it reached. One
 * that failed or diverged counts as the worst, unless it has a value, as it can for another metric
 * than the run's own. */
void importance_add(struct importance *importance, const struct task_row *row);

struct parameter_share {
    const char *name;
    double share; /* the shares add up to 1 */
};

/* What `results --importance --json` prints. */
struct importance_report {
    struct field_storage memory;
    int64_t trials;
    double explained; /* how much of the trials' ranking the parameters explain, or NaN */
    LIST_OF(struct parameter_share) parameters; /* the largest share first */
    const char *reason;                         /* why there are no shares, or NULL */
};

extern const struct field_table importance_report_fields;

/* The same trials always give the same report. */
struct importance_report importance_measure(const struct importance *importance);

void importance_report_free(struct importance_report *report);
DEFINE_AUTO_STRUCT(struct importance_report, importance_report_free)
