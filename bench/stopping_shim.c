/* The real stopper, for stopping.py to load. */
#include <string.h>

#include "stopping/stopper.h"

struct replay {
    struct spec *spec;
    struct stopper *stopper;
    struct curve *curves;
    size_t trial_count;
    size_t begun;
};

/* NULL, with a message, unless `file` is a sweep with `early_terminate`. */
struct replay *replay_open(const char *file, size_t trial_count);

/* True if the trial, which counts from 0, should stop. Trials must begin in order. */
bool replay_report(struct replay *replay, size_t trial, double step, double value);

/* Call when a trial has run to its end. */
void replay_finish(struct replay *replay, size_t trial);

void replay_close(struct replay *replay);

struct replay *replay_open(const char *file, size_t trial_count)
{
    struct error err = { 0 };
    struct spec_input input = { .label = "sweep", .text = file, .text_len = strlen(file) };
    AUTO(spec_free) struct spec *spec = NULL;
    if (spec_parse(&input, &spec, &err) < 0 || spec->stopping.kind == STOPPING_NONE) {
        fprintf(stderr, "%s\n", spec ? "the sweep has no early_terminate" : err.message);
        return NULL;
    }
    struct replay *replay = xcalloc(1, sizeof(*replay));
    replay->stopper = stopper_new(spec);
    replay->spec = STEAL(spec);
    replay->curves = xcalloc(trial_count, sizeof(struct curve));
    replay->trial_count = trial_count;
    return replay;
}

bool replay_report(struct replay *replay, size_t trial, double step, double value)
{
    AUTO(buf_free) struct buf reason = { 0 };
    struct curve *curve = &replay->curves[trial];
    PUSH(curve->points, curve->len, ((struct point){ step, value }));
    stopper_update(replay->stopper, (int64_t)trial + 1, curve, false);
    replay->begun = MAX(replay->begun, trial + 1);
    struct outlook outlook = { .trials_left = (int64_t)(replay->trial_count - replay->begun),
                               .work_left_ms = INT64_MAX };
    if (stopper_judge(replay->stopper, (int64_t)trial + 1, &outlook, &reason) == VERDICT_GO_ON)
        return false;
    stopper_set_state(replay->stopper, (int64_t)trial + 1, STOPPER_ENDED);
    return true;
}

void replay_finish(struct replay *replay, size_t trial)
{
    stopper_set_state(replay->stopper, (int64_t)trial + 1, STOPPER_FINISHED);
}

void replay_close(struct replay *replay)
{
    for (size_t i = 0; i < replay->trial_count; i++)
        curve_free(&replay->curves[i]);
    free(replay->curves);
    stopper_free(replay->stopper);
    spec_free(replay->spec);
    free(replay);
}
