#include "stopping/stopper.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "stopping/rungs.h"
#include "stopping/sorted_scores.h"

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

struct stopper {
    const struct spec *spec;
    struct rungs rungs;
    struct sorted_scores rung_scores[RUNGS_MAX];
    struct trial_scores *trials; /* in order of task */
    size_t trial_count;
    struct sorted_scores ends; /* the last steps of the trials that have finished */
    bool steps_are_long;       /* the command reports many times in each step */
};

struct stopper *stopper_new(const struct spec *spec)
{
    if (spec->stopping.kind == STOPPING_NONE)
        return NULL;
    struct stopper *stopper = xcalloc(1, sizeof(*stopper));
    stopper->spec = spec;
    stopper->rungs = rungs_of(&spec->stopping);
    return stopper;
}

void stopper_free(struct stopper *stopper)
{
    if (!stopper)
        return;
    for (size_t i = 0; i < stopper->trial_count; i++)
        free(stopper->trials[i].scores);
    for (size_t rung = 0; rung < stopper->rungs.len; rung++)
        sorted_scores_free(&stopper->rung_scores[rung]);
    sorted_scores_free(&stopper->ends);
    free(stopper->trials);
    free(stopper);
}

static double score_of(const struct stopper *stopper, double value)
{
    if (!isfinite(value))
        return INFINITY;
    return stopper->spec->metric.maximize ? -value : value;
}

static double value_of(const struct stopper *stopper, double score)
{
    return stopper->spec->metric.maximize ? -score : score;
}

static struct trial_scores *find_or_add_trial(struct stopper *stopper, int64_t task)
{
    size_t low = 0;
    size_t high = stopper->trial_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stopper->trials[middle].task == task)
            return &stopper->trials[middle];
        if (stopper->trials[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    struct trial_scores added = { .task = task,
                                  .best = INFINITY,
                                  .prefix = empty_prefix,
                                  .last = { NAN, NAN },
                                  .revised_step = NAN };
    PUSH(stopper->trials, stopper->trial_count, added);
    struct trial_scores *trial = &stopper->trials[low];
    memmove(trial + 1, trial, (stopper->trial_count - 1 - low) * sizeof(added));
    *trial = added;
    return trial;
}

static void set_score(struct stopper *stopper, struct trial_scores *trial, size_t rung,
                      double score)
{
    if (rung == trial->len)
        PUSH(trial->scores, trial->len, NAN);
    double old = trial->scores[rung];
    if (old == score)
        return;
    if (!isnan(old))
        sorted_scores_remove(&stopper->rung_scores[rung], old);
    if (!isnan(score))
        sorted_scores_add(&stopper->rung_scores[rung], score);
    trial->scores[rung] = score;
}

static void drop_scores_from(struct stopper *stopper, struct trial_scores *trial, size_t rung)
{
    for (; trial->len > rung; trial->len--)
        set_score(stopper, trial, trial->len - 1, NAN);
}

/* A resume can repeat one step, but a command that revises two steps is taken to revise them all.
 */
static void set_last_point(struct stopper *stopper, struct trial_scores *trial, struct point last)
{
    if (last.step == trial->last.step && islessgreater(last.value, trial->last.value)) {
        stopper->steps_are_long |= last.step > trial->revised_step;
        trial->revised_step = last.step;
    }
    trial->last = last;
}

/* A rung's point is the first at or beyond it. The median rule scores the mean up to there. */
static void add_point(struct stopper *stopper, struct trial_scores *trial,
                      struct curve_prefix *sums, struct point point)
{
    const struct rungs *rungs = &stopper->rungs;
    double score = score_of(stopper, point.value);
    sums->step = point.step;
    sums->best = MIN(sums->best, score);
    if (isfinite(score)) {
        sums->sum += score;
        sums->count++;
    }
    if (stopper->spec->stopping.kind == STOPPING_MEDIAN && sums->count > 0)
        score = sums->sum / (double)sums->count;
    while ((size_t)sums->rungs < rungs->len && point.step >= (double)rungs->at[sums->rungs])
        set_score(stopper, trial, (size_t)sums->rungs++, score);
}

static void set_finished(struct stopper *stopper, struct trial_scores *trial, bool has_finished)
{
    has_finished = has_finished && !isnan(trial->last.step);
    if (has_finished && !trial->has_finished)
        sorted_scores_add(&stopper->ends, trial->last.step);
    else if (!has_finished && trial->has_finished)
        sorted_scores_remove(&stopper->ends, trial->last.step);
    trial->has_finished = has_finished;
}

void stopper_update(struct stopper *stopper, int64_t task, const struct curve *curve,
                    bool is_downsampled)
{
    struct trial_scores *trial = find_or_add_trial(stopper, task);
    set_finished(stopper, trial, false);
    set_last_point(stopper, trial, curve_last(curve));
    bool was_truncated = !(trial->last.step > trial->prefix.step);
    if (was_truncated && is_downsampled && curve->len > 0)
        return;
    if (was_truncated)
        trial->prefix = empty_prefix;
    size_t next = curve->len;
    while (next > 0 && curve->points[next - 1].step > trial->prefix.step)
        next--;
    for (; next + 1 < curve->len; next++)
        add_point(stopper, trial, &trial->prefix, curve->points[next]);
    struct curve_prefix all = trial->prefix;
    if (curve->len > 0)
        add_point(stopper, trial, &all, trial->last);
    trial->best = all.best;
    drop_scores_from(stopper, trial, (size_t)all.rungs);
}

void stopper_finish(struct stopper *stopper, int64_t task)
{
    set_finished(stopper, find_or_add_trial(stopper, task), true);
}

static void code_trial(struct codec *codec, struct stopper *stopper, struct trial_scores *trial)
{
    double *reals[] = { &trial->best,        &trial->prefix.step, &trial->prefix.best,
                        &trial->prefix.sum,  &trial->last.step,   &trial->last.value,
                        &trial->revised_step };
    bool steps_are_long = stopper->steps_are_long;
    for (size_t i = 0; i < ARRAY_LEN(reals); i++)
        codec_real(codec, reals[i]);
    codec_int(codec, &trial->prefix.count);
    codec_int(codec, &trial->prefix.rungs);
    codec_bool(codec, &steps_are_long);
    stopper->steps_are_long |= steps_are_long;
}

void stopper_save(struct stopper *stopper, int64_t task, struct buf *out)
{
    struct trial_scores *trial = find_or_add_trial(stopper, task);
    struct codec codec = { .out = out };
    buf_set_len(out, 0);
    code_trial(&codec, stopper, trial);
    for (size_t rung = 0; rung < trial->len; rung++)
        codec_real(&codec, &trial->scores[rung]);
}

void stopper_restore(struct stopper *stopper, int64_t task, const struct buf *saved)
{
    struct trial_scores *trial = find_or_add_trial(stopper, task);
    struct codec codec = { .in = { saved->data, saved->len } };
    set_finished(stopper, trial, false);
    drop_scores_from(stopper, trial, 0);
    code_trial(&codec, stopper, trial);
    for (double score; codec.in.len > 0 && trial->len < stopper->rungs.len;) {
        codec_real(&codec, &score);
        set_score(stopper, trial, trial->len, isnan(score) ? INFINITY : score);
    }
    trial->prefix.rungs = MIN(MAX(trial->prefix.rungs, 0), (int64_t)trial->len);
}

static bool is_best_so_far(const struct stopper *stopper, const struct trial_scores *trial)
{
    for (size_t i = 0; i < stopper->trial_count; i++)
        if (&stopper->trials[i] != trial && stopper->trials[i].best <= trial->best)
            return false;
    return true;
}

/* What a trial is compared with at a rung. */
struct threshold {
    double own;
    double worst_allowed;
    size_t places; /* how many trials hyperband lets through */
};

static struct threshold hyperband_threshold(const struct spec_stopping *rule,
                                            const struct sorted_scores *rung_scores,
                                            const struct trial_scores *trial)
{
    size_t last = MIN((size_t)((double)rung_scores->len / rule->eta), rung_scores->len - 1);
    return (struct threshold){ .own = rule->strict ? trial->scores[trial->len - 1] : trial->best,
                               .worst_allowed = rung_scores->scores[last],
                               .places = last + 1 };
}

static struct threshold median_threshold(const struct spec_stopping *rule,
                                         const struct sorted_scores *rung_scores,
                                         const struct trial_scores *trial)
{
    struct threshold threshold = { .own = trial->best, .worst_allowed = INFINITY };
    if ((int64_t)rung_scores->len > MAX(rule->min_trials, 1))
        threshold.worst_allowed =
            sorted_scores_median_without(rung_scores, trial->scores[trial->len - 1]);
    return threshold;
}

static void explain(const struct stopper *stopper, size_t rung, struct threshold threshold,
                    struct buf *reason)
{
    const struct spec *spec = stopper->spec;
    size_t count = stopper->rung_scores[rung].len;
    bool is_median = spec->stopping.kind == STOPPING_MEDIAN;
    buf_addf(reason, "at %s %" PRId64 ", ", rungs_unit(&spec->metric), stopper->rungs.at[rung]);
    if (isinf(threshold.own)) {
        buf_addf(reason, "its %s was not a finite number", spec->metric.name);
        return;
    }
    buf_addf(reason, "its %s%s of %g was ", is_median || !spec->stopping.strict ? "best " : "",
             spec->metric.name, value_of(stopper, threshold.own));
    if (is_median)
        buf_addf(reason, "worse than %g, the median of %zu other%s",
                 value_of(stopper, threshold.worst_allowed), count - 1, count == 2 ? "" : "s");
    else if (threshold.places == 1)
        buf_addf(reason, "not the best of %zu", count);
    else
        buf_addf(reason, "not among the best %zu of %zu", threshold.places, count);
}

bool stopper_should_stop(struct stopper *stopper, int64_t task, struct buf *reason)
{
    const struct spec_stopping *rule = &stopper->spec->stopping;
    const struct trial_scores *trial = find_or_add_trial(stopper, task);
    double step = trial->last.step;
    bool is_last = step == (double)rule->max_iter || sorted_scores_has(&stopper->ends, step);
    if (trial->len == 0 || step <= trial->prefix.step || is_last)
        return false;
    size_t rung = trial->len - 1;
    bool is_on_rung = (int64_t)rung >= trial->prefix.rungs;
    if (is_on_rung && stopper->steps_are_long)
        return false;
    const struct sorted_scores *rung_scores = &stopper->rung_scores[rung];
    struct threshold threshold = rule->kind == STOPPING_MEDIAN
                                     ? median_threshold(rule, rung_scores, trial)
                                     : hyperband_threshold(rule, rung_scores, trial);
    if (threshold.own <= threshold.worst_allowed)
        return false;
    if (isfinite(trial->last.value) && is_best_so_far(stopper, trial))
        return false;
    explain(stopper, rung, threshold, reason);
    return true;
}
