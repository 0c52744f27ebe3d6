/* Early stopping, by hyperband, by the median rule or by `auto`. Only `auto` pauses trials.
 *
 * A stopper does no I/O. It reads each report once, so downsampling a curve later changes no
 * decision. Its answers depend only on what stopper_save() keeps, on the tasks' states and on the
 * outlook, so a new stopper that is told these answers the same.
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

/* How long a trial is. Each is NaN if it is not known. */
struct trial_extent {
    double last_step; /* at which it is to end */
    double step_ms;   /* what one step takes */
};

/* A NaN leaves what was known before. */
void stopper_set_extent(struct stopper *stopper, int64_t task, struct trial_extent extent);

enum stopper_state {
    STOPPER_RUNNING, /* or pending, or told to pause or stop and not yet gone */
    STOPPER_PAUSED,
    STOPPER_FINISHED, /* it ran to its end, so no trial is stopped at the step of its last report */
    STOPPER_ENDED,    /* it was pruned or cancelled, or it failed */
};

/* A task is running until this says otherwise. */
void stopper_set_state(struct stopper *stopper, int64_t task, enum stopper_state state);

/* What the run can still do. */
struct outlook {
    bool may_pause;
    int64_t restart_ms;   /* the worker's time that pausing and resuming a trial wastes */
    int64_t trials_left;  /* that may still be created; INT64_MAX if there is no limit */
    int64_t work_left_ms; /* in the budget, summed over all slots; INT64_MAX if there is none */
    int64_t slots;        /* how many trials run at once */
};

enum verdict {
    VERDICT_GO_ON,
    VERDICT_PAUSE,
    VERDICT_STOP,
};

/* Says what a running task should do now. Unless it goes on, this adds the reason, as in "at epoch
 * 9, its loss of 0.51 was not among the best 3 of 9". */
enum verdict stopper_judge(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                           struct buf *reason);

/* Returns the paused task that a free slot should resume, or 0 if a new trial is a better use of
 * it. The answer stays the same until the caller sets that task's state. */
int64_t stopper_choose_resume(struct stopper *stopper, const struct outlook *outlook);

/* Returns a paused task that should end as pruned, and adds the reason, or returns 0. While a task
 * is paused, none runs and no trial is left to create, either this or stopper_choose_resume()
 * returns a task. */
int64_t stopper_choose_give_up(struct stopper *stopper, const struct outlook *outlook,
                               struct buf *reason);

/* True if the rule can estimate how trials would end. */
bool stopper_can_estimate(const struct stopper *stopper);

/* Sets each score to the value at which that task would end, negated if higher is better. It is
 * infinite for a task that has diverged, and NaN for one that has reached no rung. */
void stopper_estimate(struct stopper *stopper, const int64_t *tasks, double *scores, size_t len);

/* Save and restore what is known of a task but its state, for a new stopper. Saving replaces the
 * contents of `out`. The bytes are part of the stored format. `auto` ignores those of the other
 * rules, and they ignore its. */
void stopper_save(struct stopper *stopper, int64_t task, struct buf *out);
void stopper_restore(struct stopper *stopper, int64_t task, const struct buf *saved);
