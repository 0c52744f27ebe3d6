/* Runs the curves of trials that went to their end through a rule for early stopping, to show what
 * it would have done with them. It never pauses one, since nothing shows that they could resume. */
#pragma once

#include "stopping/stopper.h"

/* The least share of the trials' time that makes early stopping worth suggesting. */
#define REPLAY_WORTHWHILE_SAVING 0.3

/* True for a sweep without `early_terminate` whose tasks a rule could judge one by one. */
static inline bool replay_applies_to(const struct spec *spec)
{
    return spec->kind == SPEC_SWEEP && spec->stopping.kind == STOPPING_NONE &&
           spec->objectives.len == 1 && !spec->repeats.count;
}

struct replayed_trial {
    struct curve curve;
    int64_t *report_ms;  /* for each point, the time since the trial began; ascending */
    int64_t duration_ms; /* no less than those */
    bool tells_length;   /* its output says at which step it is to end */
    bool was_stopped;    /* replay_trials() sets this */
};

/* Starts the trials in order, `slots` at a time, under the spec's `early_terminate`. Returns the
 * time that stopping saves. What a trial does after its last report is not counted as saved. */
int64_t replay_trials(const struct spec *spec, struct replayed_trial *trials, size_t count,
                      size_t slots);

void replayed_trial_free(struct replayed_trial *trial);
