#include "stopping/replay.h"

#include <math.h>

struct slot {
    struct replayed_trial *trial; /* NULL once there is none left for it */
    int64_t began_ms;
    size_t reported;
};

struct replay {
    struct stopper *stopper;
    struct replayed_trial *trials;
    struct outlook outlook;
    size_t started;
    int64_t saved_ms;
};

/* The event is the trial's next report, or after the last one its end. */
static int64_t next_event_ms(const struct slot *slot)
{
    const struct replayed_trial *trial = slot->trial;
    return slot->began_ms + (slot->reported < trial->curve.len ? trial->report_ms[slot->reported]
                                                               : trial->duration_ms);
}

static void start_next(struct replay *replay, struct slot *slot, int64_t now_ms)
{
    *slot = (struct slot){ .began_ms = now_ms };
    if (replay->outlook.trials_left == 0)
        return;
    replay->outlook.trials_left--;
    slot->trial = &replay->trials[replay->started++];
}

static struct trial_extent extent_after(const struct replayed_trial *trial, size_t point)
{
    const struct point *points = trial->curve.points;
    double elapsed_ms = (double)(trial->report_ms[point] - trial->report_ms[0]);
    return (struct trial_extent){
        .last_step = trial->tells_length ? curve_last(&trial->curve).step : NAN,
        .step_ms = point > 0 ? elapsed_ms / (points[point].step - points[0].step) : NAN,
    };
}

static void advance(struct replay *replay, struct slot *slot)
{
    struct replayed_trial *trial = slot->trial;
    int64_t task = trial - replay->trials + 1;
    int64_t now_ms = next_event_ms(slot);
    if (slot->reported == trial->curve.len) {
        stopper_set_state(replay->stopper, task, STOPPER_FINISHED);
        start_next(replay, slot, now_ms);
        return;
    }
    size_t point = slot->reported++;
    stopper_update(replay->stopper, task, &(struct curve){ trial->curve.points, point + 1 }, false);
    stopper_set_extent(replay->stopper, task, extent_after(trial, point));
    AUTO(buf_free) struct buf reason = { 0 };
    if (slot->reported == trial->curve.len ||
        stopper_judge(replay->stopper, task, &replay->outlook, &reason) == VERDICT_GO_ON)
        return;
    trial->was_stopped = true;
    replay->saved_ms += trial->report_ms[trial->curve.len - 1] - trial->report_ms[point];
    stopper_set_state(replay->stopper, task, STOPPER_ENDED);
    start_next(replay, slot, now_ms);
}

int64_t replay_trials(const struct spec *spec, struct replayed_trial *trials, size_t count,
                      size_t slots)
{
    AUTO(stopper_free) struct stopper *stopper = stopper_new(spec);
    struct replay replay = { stopper, trials,
                             .outlook = { .trials_left = (int64_t)count,
                                          .work_left_ms = INT64_MAX,
                                          .slots = (int64_t)slots } };
    AUTO_FREE struct slot *all = xcalloc(slots, sizeof(*all));
    for (size_t i = 0; i < slots; i++)
        start_next(&replay, &all[i], 0);
    for (;;) {
        struct slot *first = NULL;
        for (struct slot *slot = all; slot < all + slots; slot++)
            if (slot->trial && (!first || next_event_ms(slot) < next_event_ms(first)))
                first = slot;
        if (!first)
            return replay.saved_ms;
        advance(&replay, first);
    }
}

void replayed_trial_free(struct replayed_trial *trial)
{
    curve_free(&trial->curve);
    free(trial->report_ms);
}
