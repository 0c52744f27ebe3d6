/* A sweep's source, driven as a coordinator drives it. */
#pragma once

#include "../spec/fixture.h"

#include <math.h>

#include "search/task_source.h"

#define PLANE "x: {min: 0.0, max: 1.0}, y: {min: 0.0, max: 1.0}"
#define MIXED                                                                                      \
    "x: {distribution: log_uniform_values, min: 1e-4, max: 1}, n: {min: 1, max: 9},"               \
    "opt: {values: [sgd, adam]}, y: {min: 0.0, max: 1.0, when: {opt: sgd}}"

struct sweep {
    struct spec *spec;
    struct task_source *source;
    int64_t cursor;
    json_t *trials;
};

/* `keys` must name the metric or metrics. */
static inline struct sweep start_sweep(const char *method, const char *parameters, const char *keys,
                                       int64_t seed)
{
    AUTO_FREE char *text =
        xasprintf("command: a\nmethod: %s\nparameters: {%s}\n%s", method, parameters, keys);
    struct spec *spec = parse(text);
    return (struct sweep){ spec, task_source_new(spec, seed), 0, json_array() };
}

static inline void sweep_close(struct sweep *sweep)
{
    json_decref(sweep->trials);
    task_source_free(sweep->source);
    spec_free(sweep->spec);
}
DEFINE_AUTO_STRUCT(struct sweep, sweep_close)

static inline const json_t *ask(struct sweep *sweep)
{
    json_t *params = task_source_next(sweep->source, &sweep->cursor);
    for (size_t i = 0; i < json_array_size(sweep->trials); i++)
        assert_false(json_equal(params, json_array_get(sweep->trials, i)));
    json_array_append_new(sweep->trials, params);
    task_source_tell(sweep->source,
                     &(struct trial){ sweep->cursor, params, TRIAL_OPEN, .value = NAN });
    return params;
}
