/* The reply to the "curves" call: a metric's value at each step, for some tasks. */
#pragma once

#include "coordinator/api_types/run_status.h"

/* Read its points with task_curve_at(). */
struct task_curve {
    int64_t task;
    json_t *steps;
    json_t *values;
    json_t *times_ms;
    json_t *texts;   /* spells each value that is not finite, by its index */
    int64_t reports; /* how many points it had before it was thinned */
};

struct task_curve_point {
    double step;
    double value;  /* may be NaN or infinite */
    int64_t at_ms; /* 0 if it is unknown */
};

struct curves_reply {
    struct field_storage memory;
    LIST_OF(struct task_curve) curves;

    /* A coordinator of store format 1 sends none of these. */
    const char *metric;
    const char *step; /* what the steps count, such as "epoch" or "report" */
    struct metric_source source;
};

/* Replaces `reply`, which is zeroed or was filled before. It keeps a reference to `json`, which may
 * be NULL. */
void curves_reply_decode(const json_t *json, struct curves_reply *reply);

/* Leaves the reply zeroed. */
void curves_reply_free(struct curves_reply *reply);
DEFINE_AUTO_STRUCT(struct curves_reply, curves_reply_free)

size_t task_curve_len(const struct task_curve *curve);
struct task_curve_point task_curve_at(const struct task_curve *curve, size_t index);
