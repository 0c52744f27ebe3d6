#include "search/model/acquisition.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/lbfgs.h"
#include "search/model/linalg.h"
#include "search/model/screening.h"

#define GLOBAL_CANDIDATES 128 /* drawn from the whole region */
#define LOCAL_CANDIDATES 256  /* drawn near the best trials */
#define RESTARTS 2            /* how many of the best candidates of each kind are refined */
#define LBFGS_CALLS 30
#define REFINE_ROUNDS 3
#define MAX_CATEGORIES_TRIED 16
#define FAR_TAIL (-20)
#define NOISE_MARGIN 2.5  /* in deviations of the noise */
#define MISFIT_NOISE 0.03 /* a process finds about this much even in exact losses */

static double log_normal_density(double z)
{
    return -z * z / 2 - log(2 * M_PI) / 2;
}

/* Returns the logarithm of the normal distribution function, and gives its derivative. */
static double log_normal_cdf(double z, double *slope)
{
    double value = z > FAR_TAIL ? log(erfc(-z / M_SQRT2) / 2)
                                : log_normal_density(z) - log(-z) + log1p(-1 / (z * z));
    *slope = z > FAR_TAIL ? exp(log_normal_density(z) - value) : -z - 1 / z;
    return value;
}

double acquisition_log_improvement(double z, double *slope)
{
    if (z <= FAR_TAIL) {
        *slope = -z - 2 / z;
        return log_normal_density(z) - 2 * log(-z) + log1p(-3 / (z * z));
    }
    double share = erfc(-z / M_SQRT2) / 2;
    double improvement = exp(log_normal_density(z)) + z * share;
    *slope = share / improvement;
    return log(improvement);
}

/* With noise, expected improvement keeps returning to the incumbent, for gains too small to be
 * seen. So every other suggestion counts only a gain that would stand out from the noise. */
static double margin(const struct acquisition *acquisition, size_t objective)
{
    if (acquisition->study->len % 2 == 0)
        return 0;
    return NOISE_MARGIN * fmax(gp_noise(acquisition->losses[objective]) - MISFIT_NOISE, 0);
}

static double log_improvement(const struct acquisition *acquisition,
                              const struct prediction *losses, struct prediction *slopes)
{
    if (acquisition->gain)
        return hypervolume_gain_log(acquisition->gain, losses, slopes);
    double slope;
    double deviation = losses->deviation;
    double z = (acquisition->incumbent - losses->mean) / deviation;
    double optimism = acquisition->study->is_rough ? SCREENING_OPTIMISM : 0;
    double value = log(deviation) + acquisition_log_improvement(z + optimism, &slope);
    *slopes = (struct prediction){ -slope / deviation, (1 - slope * z) / deviation };
    return value;
}

static double log_chance_within(const struct limit *limit, const double *point, double *gradient)
{
    double slope;
    struct prediction prediction = gp_predict(limit->gp, point);
    double deviation = prediction.deviation;
    double z = (limit->most - prediction.mean) / deviation;
    double value = log_normal_cdf(z, &slope);
    if (gradient)
        gp_add_gradient(
            limit->gp, (struct prediction){ -slope / deviation, -slope * z / deviation }, gradient);
    return value;
}

/* Returns the logarithm of the expected improvement times the probability of staying within the
 * limits. Its gradient is added to `gradient` unless that is NULL. */
static double score(const struct acquisition *acquisition, const double *point, double *gradient)
{
    struct prediction losses[MAX_OBJECTIVES] = { 0 };
    struct prediction slopes[MAX_OBJECTIVES];
    for (size_t j = 0; j < acquisition->objectives; j++) {
        losses[j] = gp_predict(acquisition->losses[j], point);
        losses[j].mean += margin(acquisition, j);
        losses[j].deviation *= 1 + acquisition->doubt;
    }
    double total = log_improvement(acquisition, losses, slopes);
    for (size_t j = 0; gradient && j < acquisition->objectives; j++) {
        slopes[j].deviation *= 1 + acquisition->doubt;
        gp_add_gradient(acquisition->losses[j], slopes[j], gradient);
    }
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        if (acquisition->limits[i].gp)
            total += log_chance_within(&acquisition->limits[i], point, gradient);
    return total;
}

/* One search for the best point. */
struct optimizer {
    const struct acquisition *acquisition;
    const struct encoded_space *space;
    struct rng *rng;
    struct top_k *out;
    double *point;
    double *scratch; /* space for a second point */
};

static double offer(const struct optimizer *optimizer, double *point, struct top_k *list)
{
    encoded_space_snap(optimizer->space, point, optimizer->rng);
    double value = score(optimizer->acquisition, point, NULL);
    top_k_offer(list, optimizer->acquisition->study, point, value);
    return value;
}

static double cost_of(void *context, const double *x, double *gradient)
{
    const struct optimizer *optimizer = context;
    size_t len = optimizer->space->len;
    for (size_t d = 0; d < len; d++)
        optimizer->scratch[d] = isnan(optimizer->point[d]) ? NAN : x[d];
    memset(gradient, 0, len * sizeof(*gradient));
    double value = score(optimizer->acquisition, optimizer->scratch, gradient);
    for (size_t d = 0; d < len; d++)
        gradient[d] = -gradient[d];
    return -value;
}

/* Runs L-BFGS on the continuous dimensions, and with `ignores_levels` on the discrete numeric ones
 * too. Returns the new score. */
static double follow_gradient(struct optimizer *optimizer, bool ignores_levels)
{
    size_t len = optimizer->space->len;
    AUTO_FREE double *x = vector_new(3 * len);
    double *low = x + len;
    double *high = x + 2 * len;
    double span = 0;
    for (size_t d = 0; d < len; d++) {
        const struct dimension *dimension = &optimizer->space->dimensions[d];
        x[d] = low[d] = high[d] = isnan(optimizer->point[d]) ? 0 : optimizer->point[d];
        if (dimension->is_category || isnan(optimizer->point[d]) ||
            (dimension->levels && !ignores_levels))
            continue;
        low[d] = fmin(x[d], optimizer->acquisition->low[d]);
        high[d] = fmax(x[d], optimizer->acquisition->high[d]);
        span = fmax(span, high[d] - low[d]);
    }
    struct lbfgs lbfgs = { cost_of,
                           optimizer,
                           len,
                           low,
                           high,
                           .first_step = span * 0.05,
                           .tolerance = 3e-3,
                           .max_calls = LBFGS_CALLS };
    lbfgs_minimize(&lbfgs, x);
    for (size_t d = 0; d < len; d++)
        optimizer->point[d] = isnan(optimizer->point[d]) ? NAN : x[d];
    return offer(optimizer, optimizer->point, optimizer->out);
}

/* Tries the other categories, or the two neighbouring levels. Returns true if one was better. */
static bool try_other_levels(struct optimizer *optimizer, size_t d, double *best)
{
    const struct dimension *dimension = &optimizer->space->dimensions[d];
    size_t size = optimizer->space->len * sizeof(double);
    size_t here = dimension_nearest(dimension, optimizer->point[d]);
    size_t count = dimension->level_count;
    size_t first = here - (here > 0);
    size_t tries = MIN(here + 2, count) - first;
    if (dimension->is_category) {
        first = rng_up_to(optimizer->rng, count - 1);
        tries = MIN(count, MAX_CATEGORIES_TRIED);
    }
    bool has_moved = false;
    for (size_t i = 0; i < tries; i++) {
        size_t level = (first + i) % count;
        if (level == here)
            continue;
        memcpy(optimizer->scratch, optimizer->point, size);
        optimizer->scratch[d] = dimension->levels[level];
        double value = offer(optimizer, optimizer->scratch, optimizer->out);
        if (value > *best) {
            *best = value;
            memcpy(optimizer->point, optimizer->scratch, size);
            has_moved = true;
        }
    }
    return has_moved;
}

static void refine(struct optimizer *optimizer, const double *start)
{
    memcpy(optimizer->point, start, optimizer->space->len * sizeof(*start));
    double best = follow_gradient(optimizer, true);
    bool has_moved = true;
    for (int round = 0; round < REFINE_ROUNDS && has_moved; round++) {
        has_moved = false;
        bool was_rounded = false;
        for (size_t d = 0; d < optimizer->space->len; d++) {
            const struct dimension *dimension = &optimizer->space->dimensions[d];
            if (!dimension->levels || isnan(optimizer->point[d]))
                continue;
            has_moved |= try_other_levels(optimizer, d, &best);
            was_rounded |= round == 0 && !dimension->is_category;
        }
        if (has_moved || was_rounded)
            best = follow_gradient(optimizer, false);
    }
}

static double draw_anywhere(const struct optimizer *optimizer, size_t d)
{
    const struct dimension *dimension = &optimizer->space->dimensions[d];
    double x = dimension_draw(dimension, optimizer->rng);
    double low = optimizer->acquisition->low[d];
    return dimension->is_category ? x : low + x * (optimizer->acquisition->high[d] - low);
}

static void draw_global(struct optimizer *optimizer)
{
    for (size_t d = 0; d < optimizer->space->len; d++)
        optimizer->point[d] = draw_anywhere(optimizer, d);
}

/* Starts from one of the best trials, and either perturbs all its coordinates or redraws a few. */
static void draw_local(struct optimizer *optimizer)
{
    const struct acquisition *acquisition = optimizer->acquisition;
    struct rng *rng = optimizer->rng;
    size_t len = optimizer->space->len;
    size_t rank = (size_t)(pow(rng_unit(rng), 3) * (double)acquisition->best_count);
    memcpy(optimizer->point, acquisition->best_trials[rank]->point, len * sizeof(double));
    if (rng_unit(rng) < 0.5) {
        do {
            size_t d = rng_up_to(rng, len - 1);
            optimizer->point[d] = draw_anywhere(optimizer, d);
        } while (rng_unit(rng) < 0.4);
        return;
    }
    double radius = 0.3 * pow(0.01, rng_unit(rng));
    for (size_t d = 0; d < len; d++) {
        double low = acquisition->low[d];
        double high = acquisition->high[d];
        if (!optimizer->space->dimensions[d].is_category)
            optimizer->point[d] =
                clamp(optimizer->point[d] + radius * (high - low) * rng_normal(rng), low, high);
    }
}

static void refine_best_draws(struct optimizer *optimizer, void (*draw)(struct optimizer *),
                              int count)
{
    struct top_k starts = top_k_make(optimizer->space->len);
    for (int i = 0; i < count; i++) {
        draw(optimizer);
        offer(optimizer, optimizer->point, &starts);
    }
    for (size_t i = 0; i < starts.len; i++) {
        const double *start = top_k_point(&starts, i);
        top_k_offer(optimizer->out, optimizer->acquisition->study, start, starts.scores[i]);
        if (i < RESTARTS)
            refine(optimizer, start);
    }
    top_k_free(&starts);
}

void acquisition_maximize(const struct acquisition *acquisition, struct rng *rng, struct top_k *out)
{
    const struct encoded_space *space = acquisition->study->space;
    AUTO_FREE double *points = vector_new(2 * space->len);
    struct optimizer optimizer = { acquisition, space, rng, out, points, points + space->len };
    if (acquisition->study->is_exploring) {
        for (int i = 0; i < SCREENING_DRAWS; i++) {
            draw_global(&optimizer);
            offer(&optimizer, optimizer.point, out);
        }
        return;
    }
    refine_best_draws(&optimizer, draw_global, GLOBAL_CANDIDATES);
    refine_best_draws(&optimizer, draw_local, LOCAL_CANDIDATES);
    refine(&optimizer, acquisition->best_trials[0]->point);
}

void acquisition_free(struct acquisition *acquisition)
{
    for (size_t j = 0; j < acquisition->objectives; j++)
        gp_free(acquisition->losses[j]);
    for (size_t i = 0; i < LIMIT_COUNT; i++)
        gp_free(acquisition->limits[i].gp);
    hypervolume_gain_free(acquisition->gain);
}
