/* `early_terminate: auto`: successive halving at shares of each trial's length, in which a trial
 * that is not among the best may wait until it is. */
#include <inttypes.h>
#include <math.h>

#include "stopping/auto/forecast.h"
#include "stopping/auto/promotion.h"
#include "stopping/rungs.h"
#include "stopping/stopper_ops.h"

/* A restart is cheap if it takes at most this share of the way to the next rung. */
#define CHEAP_RESTART 0.5

struct auto_rule {
    struct stopper stopper;
    struct rung_table table;
};

static struct rung_table *table_of(struct stopper *stopper)
{
    return &((struct auto_rule *)stopper)->table;
}

static void free_rule(struct stopper *stopper)
{
    rung_table_free(table_of(stopper));
    free(stopper);
}

static void update(struct stopper *stopper, int64_t task, const struct curve *curve,
                   bool is_downsampled)
{
    struct rung_table *table = table_of(stopper);
    struct auto_trial *trial = rung_table_find_or_add(table, task);
    curve_sketch_update(&trial->sketch, curve, table->spec->metric.maximize, is_downsampled);
    rung_table_update(table, trial);
}

static void set_extent(struct stopper *stopper, int64_t task, struct trial_extent extent)
{
    struct auto_trial *trial = rung_table_find_or_add(table_of(stopper), task);
    if (isfinite(extent.last_step))
        trial->extent.last_step = extent.last_step;
    if (isfinite(extent.step_ms))
        trial->extent.step_ms = extent.step_ms;
    rung_table_update(table_of(stopper), trial);
}

static void set_state(struct stopper *stopper, int64_t task, enum stopper_state state)
{
    struct auto_trial *trial = rung_table_find_or_add(table_of(stopper), task);
    trial->state = state;
    rung_table_update(table_of(stopper), trial);
}

/* `places` and `is_final` are as in promotion_places(), for the trial's highest rung. */
static void explain(const struct rung_table *table, const struct auto_trial *trial, size_t places,
                    bool is_final, struct buf *reason)
{
    const struct spec_metric *metric = &table->spec->metric;
    const struct sketch_point *point = rung_table_rung_point(table, trial);
    size_t count = table->rungs[trial->rungs - 1].len;
    if (isinf(trial->sketch.last.score))
        point = &trial->sketch.last;
    buf_addf(reason, "at %s %.15g, its %s ", rungs_unit(metric), point->step, metric->name);
    if (isinf(point->score)) {
        buf_adds(reason, "was not a finite number");
        return;
    }
    buf_addf(reason, "of %g ", metric->maximize ? -point->score : point->score);
    if (places == 0 && is_final)
        buf_adds(reason, "was the first of a long sweep, and serves only to rank the later ones");
    else if (places == 0)
        buf_adds(reason, "cannot be ranked until more trials have come as far");
    else if (places == 1)
        buf_addf(reason, "was not the most promising of %zu", count);
    else
        buf_addf(reason, "was not among the %zu most promising of %zu", places, count);
}

static bool is_at_end(const struct rung_table *table, const struct auto_trial *trial)
{
    double step = trial->sketch.last.step;
    if (isnan(trial->extent.last_step))
        return sorted_scores_has(&table->ends, step);
    return step == trial->extent.last_step;
}

/* One such report may be an overflow that the script gets over. */
static bool has_diverged(const struct curve_sketch *sketch)
{
    return sketch->count > 1 && isinf(sketch->settled.score) && isinf(sketch->last.score);
}

/* The way to the next rung is twice the way so far. A trial whose speed is unknown may pause. */
static bool may_pause(const struct auto_trial *trial, double rung_position,
                      const struct outlook *outlook)
{
    double to_next_rung_ms = 2 * rung_position * trial->extent.step_ms;
    return outlook->may_pause && outlook->work_left_ms > 0 &&
           !((double)outlook->restart_ms > CHEAP_RESTART * to_next_rung_ms);
}

/* One that is over halfway to the next rung will soon say more than this one did. */
static bool is_spared(const struct rung_table *table, const struct auto_trial *trial,
                      double rung_position, const struct outlook *outlook)
{
    return rung_table_position(trial) > 2 * rung_position || isinf(trial->sketch.last.score) ||
           trial == promotion_last_hope(table, outlook);
}

static enum verdict judge(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                          struct buf *reason)
{
    const struct rung_table *table = table_of(stopper);
    const struct auto_trial *trial = rung_table_find(table, task);
    if (!trial || trial->rungs == 0 || is_at_end(table, trial))
        return VERDICT_GO_ON;
    const struct curve_sketch *sketch = &trial->sketch;
    double rung = curve_sketch_position(sketch, rung_table_rung_point(table, trial)->step);
    bool pauses = may_pause(trial, rung, outlook);
    size_t places = promotion_places(table, trial->rungs - 1, outlook, !pauses);
    enum merit merit = promotion_merit(table, trial, places);
    if (has_diverged(sketch))
        merit = MERIT_HOPELESS;
    else if (merit == MERIT_DESERVING || is_spared(table, trial, rung, outlook))
        return VERDICT_GO_ON;
    explain(table, trial, places, !pauses, reason);
    return pauses && merit == MERIT_DOUBTFUL ? VERDICT_PAUSE : VERDICT_STOP;
}

static int64_t choose_resume(struct stopper *stopper, const struct outlook *outlook)
{
    struct review review = promotion_review(table_of(stopper), outlook);
    return review.may_resume ? review.next->task : 0;
}

static int64_t choose_give_up(struct stopper *stopper, const struct outlook *outlook,
                              struct buf *reason)
{
    const struct rung_table *table = table_of(stopper);
    struct review review = promotion_review(table, outlook);
    bool is_over = outlook->trials_left == 0 && table->running.len == 0 && !review.may_resume;
    const struct auto_trial *trial = review.hopeless;
    if (!trial && is_over && table->paused.len > 0)
        trial = review.next ? review.next : table->paused.entries[0].trial;
    if (!trial)
        return 0;
    if (trial == review.next)
        buf_adds(reason, "it was still paused when the budget or the target ended the search");
    else
        explain(table, trial, review.places[trial->rungs - 1], false, reason);
    return trial->task;
}

static void estimate(struct stopper *stopper, const int64_t *tasks, double *scores, size_t len)
{
    forecast_final_scores(table_of(stopper), tasks, scores, len);
}

static void code_trial(struct codec *codec, struct auto_trial *trial)
{
    codec_real(codec, &trial->extent.last_step);
    codec_real(codec, &trial->extent.step_ms);
    curve_sketch_code(codec, &trial->sketch);
}

static void save(struct stopper *stopper, int64_t task, struct buf *out)
{
    code_trial(&(struct codec){ .out = out }, rung_table_find_or_add(table_of(stopper), task));
}

static void restore(struct stopper *stopper, int64_t task, struct bytes saved)
{
    struct auto_trial *trial = rung_table_find_or_add(table_of(stopper), task);
    code_trial(&(struct codec){ .in = saved }, trial);
    rung_table_update(table_of(stopper), trial);
}

static const struct stopper_ops auto_rule_ops = {
    .format = 'a',
    .free = free_rule,
    .update = update,
    .set_extent = set_extent,
    .set_state = set_state,
    .judge = judge,
    .choose_resume = choose_resume,
    .choose_give_up = choose_give_up,
    .estimate = estimate,
    .save = save,
    .restore = restore,
};

struct stopper *auto_rule_new(const struct spec *spec)
{
    struct auto_rule *rule = xmalloc(sizeof(*rule));
    *rule = (struct auto_rule){ { &auto_rule_ops }, rung_table_make(spec) };
    return &rule->stopper;
}
