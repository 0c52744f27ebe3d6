#include "stopping/stopper.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "stopping/rungs.h"
#include "stopping/sorted_scores.h"

/* Of the points before a curve's last, which no later report replaces. */
struct settled {
    double step; /* of the last of them */
    double best;
    double sum;
    int64_t count;
    int64_t rungs; /* that they have reached */
};

static const struct settled nothing_settled = { .step = -INFINITY, .best = INFINITY };

/* A score is a value turned so that lower is better. One that is not finite becomes infinity. */
struct entrant {
    int64_t task;
    double best;
    double *scores; /* one for each rung that it has reached */
    size_t len;
    struct settled settled;
    struct point last;
    double revised_step; /* the latest at which it reported another value; or NaN */
    bool has_finished;
};

struct stopper {
    const struct spec *spec;
    struct rungs rungs;
    struct sorted_scores standings[RUNGS_MAX];
    struct entrant *entrants; /* in order of task */
    size_t entrant_count;
    struct sorted_scores ends; /* the last steps of the trials that have finished */
    bool steps_are_long;       /* the command reports many times in each */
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
    for (size_t i = 0; i < stopper->entrant_count; i++)
        free(stopper->entrants[i].scores);
    for (size_t rung = 0; rung < stopper->rungs.len; rung++)
        sorted_scores_free(&stopper->standings[rung]);
    sorted_scores_free(&stopper->ends);
    free(stopper->entrants);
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

static struct entrant *enter(struct stopper *stopper, int64_t task)
{
    size_t low = 0;
    size_t high = stopper->entrant_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stopper->entrants[middle].task == task)
            return &stopper->entrants[middle];
        if (stopper->entrants[middle].task < task)
            low = middle + 1;
        else
            high = middle;
    }
    struct entrant fresh = { .task = task,
                             .best = INFINITY,
                             .settled = nothing_settled,
                             .last = { NAN, NAN },
                             .revised_step = NAN };
    PUSH(stopper->entrants, stopper->entrant_count, fresh);
    struct entrant *entrant = &stopper->entrants[low];
    memmove(entrant + 1, entrant, (stopper->entrant_count - 1 - low) * sizeof(fresh));
    *entrant = fresh;
    return entrant;
}

static void set_score(struct stopper *stopper, struct entrant *entrant, size_t rung, double score)
{
    if (rung == entrant->len)
        PUSH(entrant->scores, entrant->len, NAN);
    double old = entrant->scores[rung];
    if (old == score)
        return;
    if (!isnan(old))
        sorted_scores_remove(&stopper->standings[rung], old);
    if (!isnan(score))
        sorted_scores_add(&stopper->standings[rung], score);
    entrant->scores[rung] = score;
}

static void drop_scores_from(struct stopper *stopper, struct entrant *entrant, size_t rung)
{
    for (; entrant->len > rung; entrant->len--)
        set_score(stopper, entrant, entrant->len - 1, NAN);
}

/* A resume can repeat one step, but a command that revises one after another always will. */
static void note_last(struct stopper *stopper, struct entrant *entrant, struct point last)
{
    if (last.step == entrant->last.step && islessgreater(last.value, entrant->last.value)) {
        stopper->steps_are_long |= last.step > entrant->revised_step;
        entrant->revised_step = last.step;
    }
    entrant->last = last;
}

/* A rung's point is the first at or beyond it. The median rule scores the mean up to there. */
static void take_point(struct stopper *stopper, struct entrant *entrant, struct settled *sums,
                       struct point point)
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
        set_score(stopper, entrant, (size_t)sums->rungs++, score);
}

static void set_finished(struct stopper *stopper, struct entrant *entrant, bool has_finished)
{
    has_finished = has_finished && !isnan(entrant->last.step);
    if (has_finished && !entrant->has_finished)
        sorted_scores_add(&stopper->ends, entrant->last.step);
    else if (!has_finished && entrant->has_finished)
        sorted_scores_remove(&stopper->ends, entrant->last.step);
    entrant->has_finished = has_finished;
}

void stopper_update(struct stopper *stopper, int64_t task, const struct curve *curve,
                    bool is_downsampled)
{
    struct entrant *entrant = enter(stopper, task);
    set_finished(stopper, entrant, false);
    note_last(stopper, entrant, curve_last(curve));
    bool was_cut = !(entrant->last.step > entrant->settled.step);
    if (was_cut && is_downsampled && curve->len > 0)
        return;
    if (was_cut)
        entrant->settled = nothing_settled;
    size_t next = curve->len;
    while (next > 0 && curve->points[next - 1].step > entrant->settled.step)
        next--;
    for (; next + 1 < curve->len; next++)
        take_point(stopper, entrant, &entrant->settled, curve->points[next]);
    struct settled all = entrant->settled;
    if (curve->len > 0)
        take_point(stopper, entrant, &all, entrant->last);
    entrant->best = all.best;
    drop_scores_from(stopper, entrant, (size_t)all.rungs);
}

void stopper_finish(struct stopper *stopper, int64_t task)
{
    set_finished(stopper, enter(stopper, task), true);
}

static void code_entrant(struct codec *codec, struct stopper *stopper, struct entrant *entrant)
{
    double *reals[] = { &entrant->best,        &entrant->settled.step, &entrant->settled.best,
                        &entrant->settled.sum, &entrant->last.step,    &entrant->last.value,
                        &entrant->revised_step };
    bool steps_are_long = stopper->steps_are_long;
    for (size_t i = 0; i < ARRAY_LEN(reals); i++)
        codec_real(codec, reals[i]);
    codec_int(codec, &entrant->settled.count);
    codec_int(codec, &entrant->settled.rungs);
    codec_bool(codec, &steps_are_long);
    stopper->steps_are_long |= steps_are_long;
}

void stopper_save(struct stopper *stopper, int64_t task, struct buf *out)
{
    struct entrant *entrant = enter(stopper, task);
    struct codec codec = { .out = out };
    buf_set_len(out, 0);
    code_entrant(&codec, stopper, entrant);
    for (size_t rung = 0; rung < entrant->len; rung++)
        codec_real(&codec, &entrant->scores[rung]);
}

void stopper_restore(struct stopper *stopper, int64_t task, const struct buf *saved)
{
    struct entrant *entrant = enter(stopper, task);
    struct codec codec = { .in = { saved->data, saved->len } };
    set_finished(stopper, entrant, false);
    drop_scores_from(stopper, entrant, 0);
    code_entrant(&codec, stopper, entrant);
    for (double score; codec.in.len > 0 && entrant->len < stopper->rungs.len;) {
        codec_real(&codec, &score);
        set_score(stopper, entrant, entrant->len, isnan(score) ? INFINITY : score);
    }
    entrant->settled.rungs = MIN(MAX(entrant->settled.rungs, 0), (int64_t)entrant->len);
}

static bool leads(const struct stopper *stopper, const struct entrant *entrant)
{
    for (size_t i = 0; i < stopper->entrant_count; i++)
        if (&stopper->entrants[i] != entrant && stopper->entrants[i].best <= entrant->best)
            return false;
    return true;
}

/* What a trial is measured against at a rung. */
struct bar {
    double own;
    double worst_allowed;
    size_t places; /* that hyperband lets through */
};

static struct bar hyperband_bar(const struct spec_stopping *rule,
                                const struct sorted_scores *standings,
                                const struct entrant *entrant)
{
    size_t last = MIN((size_t)((double)standings->len / rule->eta), standings->len - 1);
    return (struct bar){ .own = rule->strict ? entrant->scores[entrant->len - 1] : entrant->best,
                         .worst_allowed = standings->scores[last],
                         .places = last + 1 };
}

static struct bar median_bar(const struct spec_stopping *rule,
                             const struct sorted_scores *standings, const struct entrant *entrant)
{
    struct bar bar = { .own = entrant->best, .worst_allowed = INFINITY };
    if ((int64_t)standings->len > MAX(rule->min_trials, 1))
        bar.worst_allowed =
            sorted_scores_median_without(standings, entrant->scores[entrant->len - 1]);
    return bar;
}

static void explain(const struct stopper *stopper, size_t rung, struct bar bar, struct buf *reason)
{
    const struct spec *spec = stopper->spec;
    size_t trials = stopper->standings[rung].len;
    bool is_median = spec->stopping.kind == STOPPING_MEDIAN;
    buf_addf(reason, "at %s %" PRId64 ", ", rungs_unit(&spec->metric), stopper->rungs.at[rung]);
    if (isinf(bar.own)) {
        buf_addf(reason, "its %s was not a finite number", spec->metric.name);
        return;
    }
    buf_addf(reason, "its %s%s of %g was ", is_median || !spec->stopping.strict ? "best " : "",
             spec->metric.name, value_of(stopper, bar.own));
    if (is_median)
        buf_addf(reason, "worse than %g, the median of %zu other%s",
                 value_of(stopper, bar.worst_allowed), trials - 1, trials == 2 ? "" : "s");
    else if (bar.places == 1)
        buf_addf(reason, "not the best of %zu", trials);
    else
        buf_addf(reason, "not among the best %zu of %zu", bar.places, trials);
}

bool stopper_should_stop(struct stopper *stopper, int64_t task, struct buf *reason)
{
    const struct spec_stopping *rule = &stopper->spec->stopping;
    const struct entrant *entrant = enter(stopper, task);
    double step = entrant->last.step;
    bool is_last = step == (double)rule->max_iter || sorted_scores_has(&stopper->ends, step);
    if (entrant->len == 0 || step <= entrant->settled.step || is_last)
        return false;
    size_t rung = entrant->len - 1;
    bool is_on_rung = (int64_t)rung >= entrant->settled.rungs;
    if (is_on_rung && stopper->steps_are_long)
        return false;
    const struct sorted_scores *standings = &stopper->standings[rung];
    struct bar bar = rule->kind == STOPPING_MEDIAN ? median_bar(rule, standings, entrant)
                                                   : hyperband_bar(rule, standings, entrant);
    if (bar.own <= bar.worst_allowed)
        return false;
    if (isfinite(entrant->last.value) && leads(stopper, entrant))
        return false;
    explain(stopper, rung, bar, reason);
    return true;
}
