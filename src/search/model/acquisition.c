#include "search/model/acquisition.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/lbfgs.h"
#include "search/model/linalg.h"

#define SCATTERED 128 /* candidates anywhere */
#define NEARBY 256    /* and near the leaders */
#define CLIMBS 2      /* from the best of each kind */
#define CLIMB_CALLS 30
#define CLIMB_ROUNDS 3
#define MOST_CATEGORIES_TRIED 16
#define FAR_TAIL (-20)

static double log_normal_density(double z)
{
    return -z * z / 2 - log(2 * M_PI) / 2;
}

/* The logarithm of the normal distribution function, and its slope. */
static double log_normal_share(double z, double *slope)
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

/* The logarithm of the expected improvement times the chance of not failing. It adds to `gradient`
 * unless that is NULL. */
static double score(const struct acquisition *acquisition, const double *point, double *gradient)
{
    double slope;
    struct belief loss = gp_predict(acquisition->loss, point);
    double z = (acquisition->incumbent - loss.mean) / loss.deviation;
    double total = log(loss.deviation) + acquisition_log_improvement(z, &slope);
    if (gradient)
        gp_add_gradient(
            acquisition->loss,
            (struct belief){ -slope / loss.deviation, (1 - slope * z) / loss.deviation }, gradient);
    if (!acquisition->failure)
        return total;

    struct belief failure = gp_predict(acquisition->failure, point);
    z = (acquisition->failure_above - failure.mean) / failure.deviation;
    total += log_normal_share(z, &slope);
    if (gradient)
        gp_add_gradient(
            acquisition->failure,
            (struct belief){ -slope / failure.deviation, -slope * z / failure.deviation },
            gradient);
    return total;
}

/* One search for the best point. */
struct climber {
    const struct acquisition *acquisition;
    const struct encoded_space *shape;
    struct rng *rng;
    struct top_k *out;
    double *point;
    double *trial; /* room for another */
};

static double offer(const struct climber *climber, double *point, struct top_k *list)
{
    encoded_space_settle(climber->shape, point, climber->rng);
    double value = score(climber->acquisition, point, NULL);
    top_k_offer(list, climber->acquisition->study, point, value);
    return value;
}

static double cost_of(void *context, const double *x, double *gradient)
{
    const struct climber *climber = context;
    size_t len = climber->shape->len;
    for (size_t d = 0; d < len; d++)
        climber->trial[d] = isnan(climber->point[d]) ? NAN : x[d];
    memset(gradient, 0, len * sizeof(*gradient));
    double value = score(climber->acquisition, climber->trial, gradient);
    for (size_t d = 0; d < len; d++)
        gradient[d] = -gradient[d];
    return -value;
}

/* Follows the gradient, between levels too if `is_loose`. Returns the new score. */
static double slide(struct climber *climber, bool is_loose)
{
    size_t len = climber->shape->len;
    AUTO_FREE double *x = vector_new(3 * len);
    double *low = x + len;
    double *high = x + 2 * len;
    double span = 0;
    for (size_t d = 0; d < len; d++) {
        const struct dimension *dimension = &climber->shape->dimensions[d];
        x[d] = low[d] = high[d] = isnan(climber->point[d]) ? 0 : climber->point[d];
        if (dimension->is_category || isnan(climber->point[d]) || (dimension->levels && !is_loose))
            continue;
        low[d] = fmin(x[d], climber->acquisition->low[d]);
        high[d] = fmax(x[d], climber->acquisition->high[d]);
        span = fmax(span, high[d] - low[d]);
    }
    struct lbfgs descent = { cost_of,
                             climber,
                             len,
                             low,
                             high,
                             .first_step = span * 0.05,
                             .tolerance = 3e-3,
                             .max_calls = CLIMB_CALLS };
    lbfgs_run(&descent, x);
    for (size_t d = 0; d < len; d++)
        climber->point[d] = isnan(climber->point[d]) ? NAN : x[d];
    return offer(climber, climber->point, climber->out);
}

/* Tries the other categories, or the two neighbouring levels. True if one was better. */
static bool hop(struct climber *climber, size_t d, double *best)
{
    const struct dimension *dimension = &climber->shape->dimensions[d];
    size_t size = climber->shape->len * sizeof(double);
    size_t here = dimension_nearest(dimension, climber->point[d]);
    size_t count = dimension->level_count;
    size_t first = here - (here > 0);
    size_t tries = MIN(here + 2, count) - first;
    if (dimension->is_category) {
        first = rng_up_to(climber->rng, count - 1);
        tries = MIN(count, MOST_CATEGORIES_TRIED);
    }
    bool has_moved = false;
    for (size_t i = 0; i < tries; i++) {
        size_t level = (first + i) % count;
        if (level == here)
            continue;
        memcpy(climber->trial, climber->point, size);
        climber->trial[d] = dimension->levels[level];
        double value = offer(climber, climber->trial, climber->out);
        if (value > *best) {
            *best = value;
            memcpy(climber->point, climber->trial, size);
            has_moved = true;
        }
    }
    return has_moved;
}

static void climb(struct climber *climber, const double *start)
{
    memcpy(climber->point, start, climber->shape->len * sizeof(*start));
    double best = slide(climber, true);
    bool has_moved = true;
    for (int round = 0; round < CLIMB_ROUNDS && has_moved; round++) {
        has_moved = false;
        bool was_rounded = false;
        for (size_t d = 0; d < climber->shape->len; d++) {
            const struct dimension *dimension = &climber->shape->dimensions[d];
            if (!dimension->levels || isnan(climber->point[d]))
                continue;
            has_moved |= hop(climber, d, &best);
            was_rounded |= round == 0 && !dimension->is_category;
        }
        if (has_moved || was_rounded)
            best = slide(climber, false);
    }
}

static double draw_anywhere(const struct climber *climber, size_t d)
{
    const struct dimension *dimension = &climber->shape->dimensions[d];
    double x = dimension_draw(dimension, climber->rng);
    double low = climber->acquisition->low[d];
    return dimension->is_category ? x : low + x * (climber->acquisition->high[d] - low);
}

static void draw_scattered(struct climber *climber)
{
    for (size_t d = 0; d < climber->shape->len; d++)
        climber->point[d] = draw_anywhere(climber, d);
}

/* Either nudges all of a leader's coordinates, or draws a few of them afresh. */
static void draw_nearby(struct climber *climber)
{
    const struct acquisition *acquisition = climber->acquisition;
    struct rng *rng = climber->rng;
    size_t len = climber->shape->len;
    size_t rank = (size_t)(pow(rng_unit(rng), 3) * (double)acquisition->leader_count);
    memcpy(climber->point, acquisition->leaders[rank]->point, len * sizeof(double));
    if (rng_unit(rng) < 0.5) {
        do {
            size_t d = rng_up_to(rng, len - 1);
            climber->point[d] = draw_anywhere(climber, d);
        } while (rng_unit(rng) < 0.4);
        return;
    }
    double reach = 0.3 * pow(0.01, rng_unit(rng));
    for (size_t d = 0; d < len; d++) {
        double low = acquisition->low[d];
        double high = acquisition->high[d];
        if (!climber->shape->dimensions[d].is_category)
            climber->point[d] =
                clamp(climber->point[d] + reach * (high - low) * rng_normal(rng), low, high);
    }
}

static void climb_from_best(struct climber *climber, void (*draw)(struct climber *), int count)
{
    struct top_k starts = top_k_make(climber->shape->len);
    for (int i = 0; i < count; i++) {
        draw(climber);
        offer(climber, climber->point, &starts);
    }
    for (size_t i = 0; i < starts.len; i++) {
        const double *start = top_k_point(&starts, i);
        top_k_offer(climber->out, climber->acquisition->study, start, starts.scores[i]);
        if (i < CLIMBS)
            climb(climber, start);
    }
    top_k_free(&starts);
}

void acquisition_maximise(const struct acquisition *acquisition, struct rng *rng, struct top_k *out)
{
    const struct encoded_space *shape = acquisition->study->shape;
    AUTO_FREE double *points = vector_new(2 * shape->len);
    struct climber climber = { acquisition, shape, rng, out, points, points + shape->len };
    climb_from_best(&climber, draw_scattered, SCATTERED);
    climb_from_best(&climber, draw_nearby, NEARBY);
    climb(&climber, acquisition->leaders[0]->point);
}
