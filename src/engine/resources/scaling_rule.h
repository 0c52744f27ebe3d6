/* How many workers `autoscale` wants: the rule of Kubernetes' HorizontalPodAutoscaler. It is a pure
 * function of what it is given. */
#pragma once

#include "spec/spec.h"

/* One of the workers that are wanted. */
struct worker_reading {
    bool warm;                             /* false while it is pending or warming up */
    double values[AUTOSCALE_SIGNAL_COUNT]; /* in the targets' units; NaN if unknown */
};

/* What the rule remembers of its recent recommendations. A zeroed one remembers nothing, and so
 * first waits out the stabilisation. */
struct scaling_history {
    struct recommendation *recent;
    size_t len;
};

struct scaling_input {
    const struct spec_autoscale *spec;
    int64_t wanted;  /* as last decided; those that have no gauge are pending */
    int64_t ceiling; /* no more are of use, or fit; `min` gives way to it, but it is at least 1 */
    const struct worker_reading *readings;
    size_t reading_count;
    int64_t now_ms;
};

/* To be called about once a second. Returns how many workers to want. If that differs from
 * `wanted` it adds the reason, as in "gpu_percent is 94 against a target of 70". If it would have
 * differed but for a missing reading, a pending worker or a bound, it adds that instead. */
int64_t scaling_decide(struct scaling_history *memory, const struct scaling_input *input,
                       struct buf *reason);

/* How near to its targets a worker is: 1 at the nearest one, and infinity if that is unknown. */
double scaling_load(const struct spec_autoscale *spec, const struct worker_reading *reading);

void scaling_history_free(struct scaling_history *memory);

/* Its key in `autoscale`. */
const char *scaling_signal_name(enum autoscale_signal signal);
