/* The trials of a sweep under `auto`, and how they rank at each rung. A rung is a share of a
 * trial's own length. Scores are as in curve_sketch.h. */
#pragma once

#include "stopping/auto/curve_sketch.h"
#include "stopping/sorted_scores.h"
#include "stopping/stopper.h"

#define AUTO_RUNGS 3

struct auto_trial {
    int64_t task;
    enum stopper_state state;
    struct trial_extent extent;
    struct curve_sketch sketch;
    double scores[AUTO_RUNGS];
    size_t rungs; /* how many it has reached */
};

struct standings {
    const struct spec *spec;
    struct auto_trial *trials; /* in order of task */
    size_t len;
    struct sorted_scores scores[AUTO_RUNGS];
    struct sorted_scores lengths; /* that trials announced, or at which they finished */
    double usual_length;          /* the median of those, or NaN */
    size_t revising;              /* how many trials report many times in a step */
};

/* The result is valid until another trial is added. */
struct auto_trial *standings_find(struct standings *standings, int64_t task);

/* Every change to a trial must lie between these two calls. */
struct auto_trial *standings_withdraw(struct standings *standings, int64_t task);
void standings_enter(struct standings *standings, struct auto_trial *trial);

/* Returns the position at which the trial is expected to end, or NaN. */
double standings_length(const struct standings *standings, const struct auto_trial *trial);

/* Returns the position of one of the trial's rungs. */
double standings_rung(const struct standings *standings, const struct auto_trial *trial,
                      size_t rung);

void standings_free(struct standings *standings);
