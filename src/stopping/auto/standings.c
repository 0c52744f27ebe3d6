#include "stopping/auto/standings.h"

#include <math.h>
#include <string.h>

static const double rung_shares[AUTO_RUNGS] = { 0.04, 0.12, 0.36 };

struct auto_trial *standings_find(struct standings *standings, int64_t task)
{
    size_t low = 0;
    size_t high = standings->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (standings->trials[middle].task == task)
            return &standings->trials[middle];
        if (standings->trials[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    struct auto_trial added = { .task = task, .extent = { NAN, NAN } };
    PUSH(standings->trials, standings->len, added);
    struct auto_trial *trial = &standings->trials[low];
    memmove(trial + 1, trial, (standings->len - 1 - low) * sizeof(added));
    *trial = added;
    return trial;
}

static double own_length(const struct auto_trial *trial)
{
    const struct curve_sketch *sketch = &trial->sketch;
    bool has_finished = trial->state == STOPPER_FINISHED && sketch->count > 0;
    bool goes_by_end = has_finished && isnan(trial->extent.last_step);
    return curve_sketch_position(sketch, goes_by_end ? sketch->last.step : trial->extent.last_step);
}

double standings_length(const struct standings *standings, const struct auto_trial *trial)
{
    return isnan(trial->extent.last_step) ? standings->usual_length : own_length(trial);
}

double standings_rung(const struct standings *standings, const struct auto_trial *trial,
                      size_t rung)
{
    double length = standings_length(standings, trial);
    return isnan(length) ? INFINITY : curve_sketch_mark(rung_shares[rung] * length);
}

static void remove_scores(struct standings *standings, struct auto_trial *trial)
{
    for (; trial->rungs > 0; trial->rungs--)
        sorted_scores_remove(&standings->scores[trial->rungs - 1], trial->scores[trial->rungs - 1]);
}

static void add_scores(struct standings *standings, struct auto_trial *trial)
{
    bool with_last = standings->revising == 0 || trial->state == STOPPER_FINISHED;
    for (; trial->rungs < AUTO_RUNGS; trial->rungs++) {
        const struct sketch_point *point = curve_sketch_at(
            &trial->sketch, standings_rung(standings, trial, trial->rungs), with_last);
        if (!point)
            return;
        trial->scores[trial->rungs] = point->best;
        sorted_scores_add(&standings->scores[trial->rungs], point->best);
    }
}

struct auto_trial *standings_withdraw(struct standings *standings, int64_t task)
{
    struct auto_trial *trial = standings_find(standings, task);
    remove_scores(standings, trial);
    if (!isnan(own_length(trial)))
        sorted_scores_remove(&standings->lengths, own_length(trial));
    standings->revising -= trial->sketch.revised_steps > 1;
    return trial;
}

void standings_enter(struct standings *standings, struct auto_trial *trial)
{
    const struct sorted_scores *lengths = &standings->lengths;
    if (!isnan(own_length(trial)))
        sorted_scores_add(&standings->lengths, own_length(trial));
    standings->revising += trial->sketch.revised_steps > 1;
    standings->usual_length = lengths->len > 0 ? lengths->scores[lengths->len / 2] : NAN;
    for (size_t i = 0; i < standings->len; i++) {
        remove_scores(standings, &standings->trials[i]);
        add_scores(standings, &standings->trials[i]);
    }
}

void standings_free(struct standings *standings)
{
    for (size_t i = 0; i < standings->len; i++)
        curve_sketch_free(&standings->trials[i].sketch);
    free(standings->trials);
    for (size_t rung = 0; rung < AUTO_RUNGS; rung++)
        sorted_scores_free(&standings->scores[rung]);
    sorted_scores_free(&standings->lengths);
}
