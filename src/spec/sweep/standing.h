/* Decides from a trial's measures whether it may be the best.
 *
 * The measures are a JSON object with the value of each objective and of each metric that `require`
 * names, all of one model. A value that is not finite is null, and a metric that was not reported
 * is left out. NULL has no values. */
#pragma once

#include "spec/spec.h"

#define STANDING_MAX_METRICS (SPEC_MAX_OBJECTIVES + SPEC_MAX_REQUIRED)

/* False if the run has no more than one objective and no `require`, so that a score says all. */
static inline bool standing_needs_measures(const struct spec *spec)
{
    return spec->objectives.len > 1 || spec->require;
}

/* Lists the objectives and then the other metrics of `require`, and returns how many there are. */
size_t standing_list_metrics(const struct spec *spec,
                             struct spec_objective out[static STANDING_MAX_METRICS]);

enum requirement {
    REQUIREMENT_MET, /* or there is none */
    REQUIREMENT_MISSED,
    REQUIREMENT_UNKNOWN, /* it depends on a metric that was not reported */
};

struct standing {
    double values[SPEC_MAX_OBJECTIVES]; /* of the objectives; NaN where there is none */
    bool has_values;                    /* none of those is NaN */
    enum requirement requirement;
    double violation; /* as expr_violation() gives it; 0 without `require` */
};

struct standing standing_of(const struct spec *spec, const json_t *measures);

/* Like standing_of(), for measures as JSON text, which may be NULL. */
struct standing standing_of_text(const struct spec *spec, const char *measures);

/* Returns new text that says why the measures do not meet `require`, or NULL if they do. */
char *standing_explain_miss(const struct spec *spec, const json_t *measures);

/* True if a trial gets the same measures and standing under both specs. It does not compare the
 * fields of `metric`. */
bool standing_has_same_rules(const struct spec *a, const struct spec *b);
