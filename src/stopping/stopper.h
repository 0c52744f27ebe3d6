/* Early stopping, by hyperband or by the median rule. A stopper does no I/O. It reads each report
 * once, so downsampling a curve later changes no decision.
 *
 * Besides each task's scores, it learns at which steps trials end, and whether the command reports
 * many times in a step. If it does, a step is judged only once the next one has begun. */
#pragma once

#include "metric/curve.h"
#include "spec/spec.h"

struct stopper;

/* Returns NULL if the spec has no `early_terminate`. The spec must outlive the stopper. */
struct stopper *stopper_new(const struct spec *spec);

void stopper_free(struct stopper *stopper);
DEFINE_AUTO(struct stopper, stopper_free)

/* Call at each report. It reads the curve's new points, and the last one again. If a resume has
 * truncated the curve it reads all points, unless the curve is downsampled: then the task's scores
 * stay as they are. */
void stopper_update(struct stopper *stopper, int64_t task, const struct curve *curve,
                    bool is_downsampled);

/* Records that the task ran to its end. No trial is then stopped at the step of its last report. */
void stopper_finish(struct stopper *stopper, int64_t task);

/* True if the task should stop now. It then adds the reason, as in "at epoch 9, its loss of 0.51
 * was not among the best 3 of 9". */
bool stopper_should_stop(struct stopper *stopper, int64_t task, struct buf *reason);

/* Save and restore what is known of a task, for a new stopper with the same rule. Saving replaces
 * the contents of `out`. The bytes are part of the stored format. */
void stopper_save(struct stopper *stopper, int64_t task, struct buf *out);
void stopper_restore(struct stopper *stopper, int64_t task, const struct buf *saved);
