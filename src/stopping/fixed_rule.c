/* Hyperband and the median rule. Neither pauses a trial. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "stopping/rungs.h"
#include "stopping/sorted_scores.h"
#include "stopping/stopper_ops.h"

/* Sums over all of a curve's points but the last, which a later report may still replace. */
struct curve_prefix {
    double step; /* of the last such point */
    double best;
    double sum;
    int64_t count;
    int64_t rungs; /* how many rungs they have reached */
};

static const struct curve_prefix empty_prefix = { .step = -INFINITY, .best = INFINITY };

/* A score is a value of the metric, negated if need be so that lower is better. A value that is not
 * finite scores infinity. */
struct trial_scores {
    int64_t task;
    double best;
    double *scores; /* one for each rung that it has reached */
    size_t len;
    struct curve_prefix prefix;
    struct point last;
    double revised_step; /* the latest step for which it reported a second value, or NaN */
    bool has_finished;
};

struct fixed_rule {
    struct stopper stopper;
    const struct spec *spec;
    struct rungs rungs;
    struct sorted_scores rung_scores[RUNGS_MAX];
    struct trial_scores *trials; /* in order of task */
    size_t trial_count;
    struct sorted_scores ends; /* the last steps of the trials that have finished */
    bool steps_are_long;       /* the command reports many times in each step */
};

static void free_rule(struct stopper *stopper)
{
    struct fixed_rule *rule = (struct fixed_rule *)stopper;
    for (size_t i = 0; i < rule->trial_count; i++)
        free(rule->trials[i].scores);
    for (size_t rung = 0; rung < rule->rungs.len; rung++)
        sorted_scores_free(&rule->rung_scores[rung]);
    sorted_scores_free(&rule->ends);
    free(rule->trials);
    free(rule);
}

static double score_of(const struct fixed_rule *rule, double value)
{
    if (!isfinite(value))
        return INFINITY;
    return rule->spec->metric.maximize ? -value : value;
}

static double value_of(const struct fixed_rule *rule, double score)
{
    return rule->spec->metric.maximize ? -score : score;
}

static struct trial_scores *find_or_add_trial(struct fixed_rule *rule, int64_t task)
{
    size_t low = 0;
    size_t high = rule->trial_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rule->trials[middle].task == task)
            return &rule->trials[middle];
        if (rule->trials[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    struct trial_scores added = { .task = task,
                                  .best = INFINITY,
                                  .prefix = empty_prefix,
                                  .last = { NAN, NAN },
                                  .revised_step = NAN };
    PUSH(rule->trials, rule->trial_count, added);
    struct trial_scores *trial = &rule->trials[low];
    memmove(trial + 1, trial, (rule->trial_count - 1 - low) * sizeof(added));
    *trial = added;
    return trial;
}

static void set_score(struct fixed_rule *rule, struct trial_scores *trial, size_t rung,
                      double score)
{
    if (rung == trial->len)
        PUSH(trial->scores, trial->len, NAN);
    double old = trial->scores[rung];
    if (old == score)
        return;
    if (!isnan(old))
        sorted_scores_remove(&rule->rung_scores[rung], old);
    if (!isnan(score))
        sorted_scores_add(&rule->rung_scores[rung], score);
    trial->scores[rung] = score;
}

static void drop_scores_from(struct fixed_rule *rule, struct trial_scores *trial, size_t rung)
{
    for (; trial->len > rung; trial->len--)
        set_score(rule, trial, trial->len - 1, NAN);
}

/* A resume can repeat one step, but a command that revises two steps is taken to revise them all.
 */
static void set_last_point(struct fixed_rule *rule, struct trial_scores *trial, struct point last)
{
    if (last.step == trial->last.step && islessgreater(last.value, trial->last.value)) {
        rule->steps_are_long |= last.step > trial->revised_step;
        trial->revised_step = last.step;
    }
    trial->last = last;
}

/* A rung's point is the first at or beyond it. The median rule scores the mean up to there. */
static void add_point(struct fixed_rule *rule, struct trial_scores *trial,
                      struct curve_prefix *sums, struct point point)
{
    const struct rungs *rungs = &rule->rungs;
    double score = score_of(rule, point.value);
    sums->step = point.step;
    sums->best = MIN(sums->best, score);
    if (isfinite(score)) {
        sums->sum += score;
        sums->count++;
    }
    if (rule->spec->stopping.kind == STOPPING_MEDIAN && sums->count > 0)
        score = sums->sum / (double)sums->count;
    while ((size_t)sums->rungs < rungs->len && point.step >= (double)rungs->at[sums->rungs])
        set_score(rule, trial, (size_t)sums->rungs++, score);
}

static void set_finished(struct fixed_rule *rule, struct trial_scores *trial, bool has_finished)
{
    has_finished = has_finished && !isnan(trial->last.step);
    if (has_finished && !trial->has_finished)
        sorted_scores_add(&rule->ends, trial->last.step);
    else if (!has_finished && trial->has_finished)
        sorted_scores_remove(&rule->ends, trial->last.step);
    trial->has_finished = has_finished;
}

static void update(struct stopper *stopper, int64_t task, const struct curve *curve,
                   bool is_downsampled)
{
    struct fixed_rule *rule = (struct fixed_rule *)stopper;
    struct trial_scores *trial = find_or_add_trial(rule, task);
    set_finished(rule, trial, false);
    set_last_point(rule, trial, curve_last(curve));
    bool was_truncated = !(trial->last.step > trial->prefix.step);
    if (was_truncated && is_downsampled && curve->len > 0)
        return;
    if (was_truncated)
        trial->prefix = empty_prefix;
    size_t next = curve->len;
    while (next > 0 && curve->points[next - 1].step > trial->prefix.step)
        next--;
    for (; next + 1 < curve->len; next++)
        add_point(rule, trial, &trial->prefix, curve->points[next]);
    struct curve_prefix all = trial->prefix;
    if (curve->len > 0)
        add_point(rule, trial, &all, trial->last);
    trial->best = all.best;
    drop_scores_from(rule, trial, (size_t)all.rungs);
}

static void set_state(struct stopper *stopper, int64_t task, enum stopper_state state)
{
    struct fixed_rule *rule = (struct fixed_rule *)stopper;
    if (state == STOPPER_FINISHED)
        set_finished(rule, find_or_add_trial(rule, task), true);
}

static void code_trial(struct codec *codec, struct fixed_rule *rule, struct trial_scores *trial)
{
    double *reals[] = { &trial->best,        &trial->prefix.step, &trial->prefix.best,
                        &trial->prefix.sum,  &trial->last.step,   &trial->last.value,
                        &trial->revised_step };
    bool steps_are_long = rule->steps_are_long;
    for (size_t i = 0; i < ARRAY_LEN(reals); i++)
        codec_real(codec, reals[i]);
    codec_int(codec, &trial->prefix.count);
    codec_int(codec, &trial->prefix.rungs);
    codec_bool(codec, &steps_are_long);
    rule->steps_are_long |= steps_are_long;
}

static void save(struct stopper *stopper, int64_t task, struct buf *out)
{
    struct fixed_rule *rule = (struct fixed_rule *)stopper;
    struct trial_scores *trial = find_or_add_trial(rule, task);
    struct codec codec = { .out = out };
    code_trial(&codec, rule, trial);
    for (size_t rung = 0; rung < trial->len; rung++)
        codec_real(&codec, &trial->scores[rung]);
}

static void restore(struct stopper *stopper, int64_t task, struct bytes saved)
{
    struct fixed_rule *rule = (struct fixed_rule *)stopper;
    struct trial_scores *trial = find_or_add_trial(rule, task);
    struct codec codec = { .in = saved };
    set_finished(rule, trial, false);
    drop_scores_from(rule, trial, 0);
    code_trial(&codec, rule, trial);
    for (double score; codec.in.len > 0 && trial->len < rule->rungs.len;) {
        codec_real(&codec, &score);
        set_score(rule, trial, trial->len, isnan(score) ? INFINITY : score);
    }
    trial->prefix.rungs = MIN(MAX(trial->prefix.rungs, 0), (int64_t)trial->len);
}

static bool is_best_so_far(const struct fixed_rule *rule, const struct trial_scores *trial)
{
    for (size_t i = 0; i < rule->trial_count; i++)
        if (&rule->trials[i] != trial && rule->trials[i].best <= trial->best)
            return false;
    return true;
}

/* What a trial is compared with at a rung. */
struct threshold {
    double own;
    double worst_allowed;
    size_t places; /* how many trials hyperband lets through */
};

static struct threshold hyperband_threshold(const struct spec_stopping *settings,
                                            const struct sorted_scores *rung_scores,
                                            const struct trial_scores *trial)
{
    size_t last = MIN((size_t)((double)rung_scores->len / settings->eta), rung_scores->len - 1);
    return (struct threshold){ .own =
                                   settings->strict ? trial->scores[trial->len - 1] : trial->best,
                               .worst_allowed = rung_scores->scores[last],
                               .places = last + 1 };
}

static struct threshold median_threshold(const struct spec_stopping *settings,
                                         const struct sorted_scores *rung_scores,
                                         const struct trial_scores *trial)
{
    struct threshold threshold = { .own = trial->best, .worst_allowed = INFINITY };
    if ((int64_t)rung_scores->len > MAX(settings->min_trials, 1))
        threshold.worst_allowed =
            sorted_scores_median_without(rung_scores, trial->scores[trial->len - 1]);
    return threshold;
}

static void explain(const struct fixed_rule *rule, size_t rung, struct threshold threshold,
                    struct buf *reason)
{
    const struct spec *spec = rule->spec;
    size_t count = rule->rung_scores[rung].len;
    bool is_median = spec->stopping.kind == STOPPING_MEDIAN;
    buf_addf(reason, "at %s %" PRId64 ", ", rungs_unit(&spec->metric), rule->rungs.at[rung]);
    if (isinf(threshold.own)) {
        buf_addf(reason, "its %s was not a finite number", spec->metric.name);
        return;
    }
    buf_addf(reason, "its %s%s of %g was ", is_median || !spec->stopping.strict ? "best " : "",
             spec->metric.name, value_of(rule, threshold.own));
    if (is_median)
        buf_addf(reason, "worse than %g, the median of %zu other%s",
                 value_of(rule, threshold.worst_allowed), count - 1, count == 2 ? "" : "s");
    else if (threshold.places == 1)
        buf_addf(reason, "not the best of %zu", count);
    else
        buf_addf(reason, "not among the best %zu of %zu", threshold.places, count);
}

static bool should_stop(struct fixed_rule *rule, int64_t task, struct buf *reason)
{
    const struct spec_stopping *settings = &rule->spec->stopping;
    const struct trial_scores *trial = find_or_add_trial(rule, task);
    double step = trial->last.step;
    bool is_last = step == (double)settings->max_iter || sorted_scores_has(&rule->ends, step);
    if (trial->len == 0 || step <= trial->prefix.step || is_last)
        return false;
    size_t rung = trial->len - 1;
    bool is_on_rung = (int64_t)rung >= trial->prefix.rungs;
    if (is_on_rung && rule->steps_are_long)
        return false;
    const struct sorted_scores *rung_scores = &rule->rung_scores[rung];
    struct threshold threshold = settings->kind == STOPPING_MEDIAN
                                     ? median_threshold(settings, rung_scores, trial)
                                     : hyperband_threshold(settings, rung_scores, trial);
    if (threshold.own <= threshold.worst_allowed)
        return false;
    if (isfinite(trial->last.value) && is_best_so_far(rule, trial))
        return false;
    explain(rule, rung, threshold, reason);
    return true;
}

static enum verdict judge(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                          struct buf *reason)
{
    (void)outlook;
    return should_stop((struct fixed_rule *)stopper, task, reason) ? VERDICT_STOP : VERDICT_GO_ON;
}

static const struct stopper_ops fixed_rule_ops = {
    .format = 'f',
    .free = free_rule,
    .update = update,
    .set_state = set_state,
    .judge = judge,
    .save = save,
    .restore = restore,
};

struct stopper *fixed_rule_new(const struct spec *spec)
{
    struct fixed_rule *rule = xcalloc(1, sizeof(*rule));
    rule->stopper.ops = &fixed_rule_ops;
    rule->spec = spec;
    rule->rungs = rungs_of(&spec->stopping);
    return &rule->stopper;
}
