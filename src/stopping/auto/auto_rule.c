#include <math.h>

#include "stopping/auto/standings.h"
#include "stopping/rungs.h"
#include "stopping/stopper_ops.h"

#define ETA 3

/* A restart is cheap if it takes at most this share of the way to the next rung. */
#define CHEAP_RESTART 0.5

struct auto_rule {
    struct stopper stopper;
    struct standings standings;
};

static struct standings *standings_of(struct stopper *stopper)
{
    return &((struct auto_rule *)stopper)->standings;
}

static void free_rule(struct stopper *stopper)
{
    standings_free(standings_of(stopper));
    free(stopper);
}

static void update(struct stopper *stopper, int64_t task, const struct curve *curve,
                   bool is_downsampled)
{
    struct standings *standings = standings_of(stopper);
    struct auto_trial *trial = standings_withdraw(standings, task);
    curve_sketch_update(&trial->sketch, curve, standings->spec->metric.maximize, is_downsampled);
    standings_enter(standings, trial);
}

static void set_extent(struct stopper *stopper, int64_t task, struct trial_extent extent)
{
    struct auto_trial *trial = standings_withdraw(standings_of(stopper), task);
    if (isfinite(extent.last_step))
        trial->extent.last_step = extent.last_step;
    if (isfinite(extent.step_ms))
        trial->extent.step_ms = extent.step_ms;
    standings_enter(standings_of(stopper), trial);
}

static void set_state(struct stopper *stopper, int64_t task, enum stopper_state state)
{
    struct auto_trial *trial = standings_withdraw(standings_of(stopper), task);
    trial->state = state;
    standings_enter(standings_of(stopper), trial);
}

static size_t count_places(const struct standings *standings, const struct auto_trial *trial)
{
    return 1 + standings->scores[trial->rungs - 1].len / ETA;
}

static bool is_among_best(const struct standings *standings, const struct auto_trial *trial)
{
    if (trial->rungs == 0)
        return true;
    const struct sorted_scores *scores = &standings->scores[trial->rungs - 1];
    return trial->scores[trial->rungs - 1] <= scores->scores[count_places(standings, trial) - 1];
}

static void explain(const struct standings *standings, const struct auto_trial *trial,
                    struct buf *reason)
{
    const struct spec_metric *metric = &standings->spec->metric;
    if (trial->rungs == 0) {
        buf_adds(reason, "the budget was used up");
        return;
    }
    size_t rung = trial->rungs - 1;
    buf_addf(reason, "at %s %g, its best %s of %g was not among the best %zu of %zu",
             rungs_unit(metric),
             standings_rung(standings, trial, rung) - trial->sketch.counts_from_zero, metric->name,
             metric->maximize ? -trial->scores[rung] : trial->scores[rung],
             count_places(standings, trial), standings->scores[rung].len);
}

static enum verdict judge(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                          struct buf *reason)
{
    struct standings *standings = standings_of(stopper);
    const struct auto_trial *trial = standings_find(standings, task);
    double position = curve_sketch_position(&trial->sketch, trial->sketch.last.step);
    if (is_among_best(standings, trial) || position >= standings_length(standings, trial))
        return VERDICT_GO_ON;
    explain(standings, trial, reason);
    double next_rung_ms = (ETA - 1) * position * trial->extent.step_ms;
    bool is_costly = (double)outlook->restart_ms > CHEAP_RESTART * next_rung_ms;
    return outlook->may_pause && !is_costly ? VERDICT_PAUSE : VERDICT_STOP;
}

static int64_t find_resumable(struct stopper *stopper, const struct outlook *outlook,
                              int64_t *first)
{
    const struct standings *standings = standings_of(stopper);
    const struct auto_trial *best = NULL;
    int64_t count = 0;
    for (size_t i = 0; i < standings->len && outlook->work_left_ms > 0; i++) {
        const struct auto_trial *trial = &standings->trials[i];
        if (trial->state != STOPPER_PAUSED || !is_among_best(standings, trial))
            continue;
        count++;
        best = best && best->rungs >= trial->rungs ? best : trial;
    }
    *first = best ? best->task : 0;
    return count;
}

static int64_t choose_give_up(struct stopper *stopper, const struct outlook *outlook,
                              struct buf *reason)
{
    const struct standings *standings = standings_of(stopper);
    const struct auto_trial *paused = NULL;
    if (outlook->trials_left > 0 || stopper_count_resumable(stopper, outlook) > 0)
        return 0;
    for (size_t i = 0; i < standings->len; i++) {
        if (standings->trials[i].state == STOPPER_RUNNING)
            return 0;
        if (standings->trials[i].state == STOPPER_PAUSED)
            paused = &standings->trials[i];
    }
    if (paused)
        explain(standings, paused, reason);
    return paused ? paused->task : 0;
}

static void code_trial(struct codec *codec, struct auto_trial *trial)
{
    codec_real(codec, &trial->extent.last_step);
    codec_real(codec, &trial->extent.step_ms);
    curve_sketch_code(codec, &trial->sketch);
}

static void save(struct stopper *stopper, int64_t task, struct buf *out)
{
    code_trial(&(struct codec){ .out = out }, standings_find(standings_of(stopper), task));
}

static void restore(struct stopper *stopper, int64_t task, const struct buf *saved)
{
    struct auto_trial *trial = standings_withdraw(standings_of(stopper), task);
    code_trial(&(struct codec){ .in = { saved->data, saved->len } }, trial);
    standings_enter(standings_of(stopper), trial);
}

static const struct stopper_ops auto_rule_ops = {
    .free = free_rule,
    .update = update,
    .set_extent = set_extent,
    .set_state = set_state,
    .judge = judge,
    .find_resumable = find_resumable,
    .choose_give_up = choose_give_up,
    .save = save,
    .restore = restore,
};

struct stopper *auto_rule_new(const struct spec *spec)
{
    struct auto_rule *rule = xmalloc(sizeof(*rule));
    *rule = (struct auto_rule){ { &auto_rule_ops }, { .spec = spec, .usual_length = NAN } };
    return &rule->stopper;
}
