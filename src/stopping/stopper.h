/* Early stopping. A stopper does no I/O. It takes in each report once, so thinning a curve later
 * changes nothing. Beyond each task's scores it knows at which steps trials end, and whether the
 * command reports many times in a step, which is then judged once the next has begun. */
#pragma once

#include "metric/curve.h"
#include "spec/spec.h"

struct stopper;

/* NULL if the spec has no `early_terminate`. The spec must outlive the stopper. */
struct stopper *stopper_new(const struct spec *spec);

void stopper_free(struct stopper *stopper);
DEFINE_AUTO(struct stopper, stopper_free)

/* Call at each report. It takes the points that are new, and the last one again. If the curve has
 * been cut short by a resume it takes them all, unless some are missing: then its scores stay. */
void stopper_update(struct stopper *stopper, int64_t task, const struct curve *curve,
                    bool is_downsampled);

/* The task has run to its end. No trial is stopped at the step of its last report. */
void stopper_finish(struct stopper *stopper, int64_t task);

/* True if the task should stop now, and then it adds the reason, as in "at epoch 9, its loss of
 * 0.51 was not among the best 3 of 9". */
bool stopper_should_stop(struct stopper *stopper, int64_t task, struct buf *reason);

/* What it knows of a task, for a new stopper of the same rule. The bytes are stored with the run.
 */
void stopper_save(struct stopper *stopper, int64_t task, struct buf *out);
void stopper_restore(struct stopper *stopper, int64_t task, const struct buf *saved);
