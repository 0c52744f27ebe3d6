/* How many workers `autoscale` wants: the rule of Kubernetes' HorizontalPodAutoscaler. It is a pure
 * function of what it is given. */
#pragma once

#include "spec/spec.h"

/* The readings of one of the workers that are wanted. */
struct worker_reading {
    bool warm;                             /* false while it is pending or warming up */
    double values[AUTOSCALE_SIGNAL_COUNT]; /* in the targets' units; NaN if unknown */
};

/* The rule's recent recommendations. A zeroed one is empty, so the rule first waits for a whole
 * stabilisation window. */
struct scaling_history {
    struct recommendation *recent;
    size_t len;
};

struct scaling_input {
    const struct spec_autoscale *spec;
    int64_t wanted;  /* as last decided; workers that have no reading count as pending */
    int64_t ceiling; /* the most of use; it overrides `min`, but counts as at least 1 */
    const struct worker_reading *readings;
    size_t reading_count;
    int64_t now_ms;
};

/* Call about once a second. Returns how many workers to want, at least 1. If that differs from
 * `wanted`, it adds the reason, as in "gpu_percent is 94 against a target of 70". If a missing
 * reading, a pending worker or a bound prevented a change, it adds that instead. */
int64_t scaling_decide(struct scaling_history *history, const struct scaling_input *input,
                       struct buf *reason);

/* Returns the highest ratio of a worker's reading to its target, or infinity if one is unknown. */
double scaling_load(const struct spec_autoscale *spec, const struct worker_reading *reading);

void scaling_history_free(struct scaling_history *history);

/* Returns the signal's key in `autoscale`. */
const char *scaling_signal_name(enum autoscale_signal signal);
