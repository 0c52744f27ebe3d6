#include "search/model/tpe.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"
#include "search/model/scalarize.h"

#define GOOD_SHARE 0.15
#define MAX_GOOD 25
#define MAX_OTHERS 1024
#define CANDIDATES 32        /* and twice as many from wide kernels */
#define MAX_CATEGORY_PRIOR 8 /* in trials; or else a draw among very many would seldom keep any */
#define CATEGORY_TRIALS 15   /* how many the best category gets before its rivals get turns */
#define MAX_SET_ASIDE 8
#define FEW_DIMENSIONS 4
#define WIDE_KERNEL 0.25
#define WIDEST_KERNEL 0.5
#define CROSSOVER_CHANCE 0.3
#define MAX_REDRAW_CHANCE 0.2
#define AIMS 8 /* how many parts of a front the good trials come from */

/* A Parzen density: one kernel for each member, plus a uniform prior with the weight of an average
 * kernel. */
struct mixture {
    const struct encoded_space *space;
    const struct observation **members;
    double *weights; /* their mean is 1 */
    size_t len;
    double *widths; /* for each dimension: a deviation, or the chance that a category is redrawn */
    bool is_wide;   /* its draws mix the members, and may land on the bounds */
};

static void mixture_free(struct mixture *mixture)
{
    free(mixture->members);
    free(mixture->weights);
    free(mixture->widths);
}
DEFINE_AUTO_STRUCT(struct mixture, mixture_free)

static struct mixture mixture_make(const struct encoded_space *space, size_t capacity)
{
    return (struct mixture){ .space = space,
                             .members = xcalloc(capacity, sizeof(struct observation *)),
                             .weights = vector_new(capacity),
                             .widths = vector_new(space->len) };
}

static double measure_spread(const struct mixture *mixture, size_t dimension)
{
    double total = 0;
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < mixture->len; i++) {
        double x = mixture->members[i]->point[dimension];
        if (isnan(x))
            continue;
        x = clamp(x, 0, 1);
        total += mixture->weights[i];
        sum += mixture->weights[i] * x;
        squares += mixture->weights[i] * x * x;
    }
    return total > 0 ? sqrt(fmax(squares - sum * sum / total, 0) / total) : 1;
}

/* The chance that a category is redrawn, as if each had been seen once more. It is greater for the
 * few good trials than for the many others, so a category gains by having been tried seldom. */
static double category_width(const struct dimension *dimension, size_t members)
{
    size_t unseen = MIN(dimension->level_count, MAX_CATEGORY_PRIOR);
    return (double)unseen / (double)(unseen + members + 1);
}

/* A constraint may leave only a small share of a dimension, which the trials so far show. */
static double measure_extent(const struct study *study, size_t dimension)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; study->space->repairer && i < study->len; i++) {
        low = fmin(low, study->observations[i].point[dimension]);
        high = fmax(high, study->observations[i].point[dimension]);
    }
    return high > low ? fmin(2 * (high - low), 1) : 1;
}

/* With few dimensions the trials soon fill a kernel, and then crowd later ones away from the best
 * point. So every other suggestion may use narrower kernels, while the rest can still get away from
 * a local optimum. */
static double narrowing(const struct study *study)
{
    double share = (double)study->space->len / FEW_DIMENSIONS;
    return study->len % 2 == 1 && share < 1 ? share * share : 1;
}

/* Kernels narrow as the members agree, but no faster than the number of trials grows. */
static void choose_widths(struct mixture *mixture, const struct study *study, size_t trials)
{
    for (size_t i = 0; i < mixture->space->len; i++) {
        const struct dimension *dimension = &mixture->space->dimensions[i];
        double min_width =
            2.5 * narrowing(study) * measure_extent(study, i) / (double)(trials + 10);
        if (dimension->levels)
            min_width = fmax(min_width, 0.4 / (double)dimension->level_count);
        mixture->widths[i] = dimension->is_category
                                 ? category_width(dimension, mixture->len)
                                 : fmax(0.6 * measure_spread(mixture, i), min_width);
    }
}

static void widen(struct mixture *mixture)
{
    for (size_t i = 0; i < mixture->space->len; i++)
        mixture->widths[i] = fmax(mixture->widths[i], WIDE_KERNEL);
    mixture->is_wide = true;
}

static size_t count_with_loss(const struct study *study)
{
    size_t count = 0;
    for (size_t i = 0; i < study->len; i++)
        count += observation_has_loss(&study->observations[i]);
    return count;
}

static size_t find_good(const struct study *study, const struct observation **good)
{
    return study_best(study, good,
                      MIN((size_t)ceil(GOOD_SHARE * (double)count_with_loss(study)), MAX_GOOD));
}

/* Good trials outside the space show which way to go, but they must not crowd out the best ones
 * inside. So those come first, and keep at least half of the places. */
static void make_room_for_inside(const struct study *study, struct mixture *good)
{
    const struct observation *outside[MAX_GOOD];
    size_t count = 0;
    for (size_t i = 0; i < good->len; i++)
        if (!encoded_space_contains(study->space, good->members[i]->point))
            outside[count++] = good->members[i];
    if (count == 0)
        return;
    AUTO_FREE struct observation *inside = xcalloc(study->len, sizeof(*inside));
    for (size_t i = 0; i < study->len; i++) {
        inside[i] = study->observations[i];
        if (!encoded_space_contains(study->space, inside[i].point))
            inside[i].kind = OBSERVATION_NO_RESULT;
    }
    good->len =
        find_good(&(struct study){ study->space, inside, .len = study->len }, good->members);
    for (size_t i = 0; i < good->len; i++)
        good->members[i] = &study->observations[good->members[i] - inside];
    count = good->len > 0 ? MIN(count, MIN(good->len, MAX_GOOD - good->len)) : count;
    for (size_t i = 0; i < count; i++)
        good->members[good->len++] = outside[i];
}

static struct mixture gather_good(const struct study *study)
{
    struct mixture good = mixture_make(study->space, MAX_GOOD);
    good.len = find_good(study, good.members);
    make_room_for_inside(study, &good);
    for (size_t i = 0; i < good.len; i++)
        good.weights[i] = 2 * (double)(good.len - i) / (double)(good.len + 1);
    choose_widths(&good, study, count_with_loss(study));
    return good;
}

static bool is_member(const struct mixture *mixture, const struct observation *observation)
{
    for (size_t i = 0; i < mixture->len; i++)
        if (mixture->members[i] == observation)
            return true;
    return false;
}

/* Takes the latest trials, which include those still running, and an even sample of the earlier
 * ones. Their kernels are as narrow as the good ones, or else they would not show that a place has
 * been tried enough, and the search would never leave it. */
static struct mixture gather_others(const struct study *study, const struct mixture *good)
{
    struct mixture others = mixture_make(study->space, MAX_OTHERS);
    size_t stride = 1;
    for (size_t back = 0; back < study->len && others.len < MAX_OTHERS; back += stride) {
        const struct observation *observation = &study->observations[study->len - 1 - back];
        if (is_member(good, observation))
            continue;
        others.weights[others.len] = 1;
        others.members[others.len++] = observation;
        if (others.len == MAX_OTHERS / 2)
            stride = (study->len - back) / others.len + 1;
    }
    for (size_t i = 0; i < study->space->len; i++) {
        const struct dimension *dimension = &study->space->dimensions[i];
        others.widths[i] =
            dimension->is_category ? category_width(dimension, others.len) : good->widths[i];
    }
    return others;
}

static double add_logs(double a, double b)
{
    double gap = fabs(a - b);
    return fmax(a, b) + (gap < 30 ? log1p(exp(-gap)) : 0);
}

/* The kernel of a member outside the range lies on the nearest bound, and is wider by its distance
 * from there. The further away it is, the less it says about this dimension. */
static double width_at(double centre, double width)
{
    double beyond = fabs(centre - clamp(centre, 0, 1));
    return fmax(width, fmin(width + beyond, WIDEST_KERNEL));
}

static double log_kernel_outside(double x, double centre, double width)
{
    width = width_at(centre, width);
    double gap = (x - clamp(centre, 0, 1)) / width;
    return -log(width * sqrt(2 * M_PI)) - gap * gap / 2;
}

/* A pin may lie beyond the reach of every good kernel, which would leave only the prior to judge
 * the other dimensions by. */
static bool is_pinned_number(const struct encoded_space *space, size_t d)
{
    return space->pins && !isnan(space->pins[d]) && !space->dimensions[d].is_category;
}

/* Returns the log density, relative to a uniform one. A kernel is uniform in any dimension that is
 * inactive for its member. */
static double log_density(const struct mixture *mixture, const double *point)
{
    AUTO_FREE double *logs = vector_new(mixture->len);
    for (size_t d = 0; d < mixture->space->len; d++) {
        const struct dimension *dimension = &mixture->space->dimensions[d];
        if (isnan(point[d]) || is_pinned_number(mixture->space, d))
            continue;
        double width = mixture->widths[d];
        double peak = dimension->is_category
                          ? log((1 - width) * (double)dimension->level_count + width)
                          : -log(width * sqrt(2 * M_PI));
        double elsewhere = log(width);
        for (size_t i = 0; i < mixture->len; i++) {
            double centre = mixture->members[i]->point[d];
            double gap = (point[d] - centre) / width;
            if (dimension->is_category && !isnan(gap))
                logs[i] += gap == 0 ? peak : elsewhere;
            else if (centre < 0 || centre > 1)
                logs[i] += log_kernel_outside(point[d], centre, width);
            else if (!isnan(gap))
                logs[i] += peak - gap * gap / 2;
        }
    }
    double sum = 0;
    for (size_t i = 0; i < mixture->len; i++)
        sum = add_logs(sum, logs[i] + log(mixture->weights[i]));
    return sum - log((double)mixture->len + 1);
}

static double draw_near(const struct mixture *mixture, size_t d, double centre, struct rng *rng)
{
    const struct dimension *dimension = &mixture->space->dimensions[d];
    double width = mixture->widths[d];
    if (dimension->is_category || isnan(centre))
        return rng_unit(rng) < width || dimension_excludes(dimension, centre) ? NAN : centre;
    double x;
    do
        x = clamp(centre, 0, 1) + width_at(centre, width) * rng_normal(rng);
    while ((x < 0 || x > 1) && !mixture->is_wide);
    return x;
}

/* Returns the coordinate to draw near, or NaN to draw anywhere. The members of a front all descend
 * from a few early trials, so a wide draw takes some coordinates from other members, and now and
 * then one from none. */
static double choose_centre(const struct mixture *mixture, size_t member, size_t d, struct rng *rng)
{
    if (mixture->is_wide && rng_unit(rng) < CROSSOVER_CHANCE)
        member = rng_up_to(rng, mixture->len - 1);
    if (mixture->is_wide &&
        rng_unit(rng) < fmin(1 / (double)mixture->space->len, MAX_REDRAW_CHANCE))
        return NAN;
    return member < mixture->len ? mixture->members[member]->point[d] : NAN;
}

static void draw(const struct mixture *mixture, struct rng *rng, double *point)
{
    size_t chosen = 0;
    double left = rng_unit(rng) * (double)(mixture->len + 1);
    for (; chosen < mixture->len && left > mixture->weights[chosen]; chosen++)
        left -= mixture->weights[chosen];
    for (size_t d = 0; d < mixture->space->len; d++)
        point[d] = draw_near(mixture, d, choose_centre(mixture, chosen, d, rng), rng);
    encoded_space_snap(mixture->space, point, rng);
}

static void offer_draws(const struct study *study, bool is_wide, struct rng *rng, struct top_k *out)
{
    AUTO(mixture_free) struct mixture good = gather_good(study);
    if (is_wide)
        widen(&good);
    AUTO(mixture_free) struct mixture others = gather_others(study, &good);
    AUTO_FREE double *point = vector_new(study->space->len);
    const struct mixture prior_only = { .space = study->space, .widths = good.widths };
    for (int i = 0; i < (is_wide ? 2 : 1) * CANDIDATES && good.len > 0; i++) {
        draw(study->is_exploring ? &prior_only : &good, rng, point);
        top_k_offer(out, study, point, log_density(&good, point) - log_density(&others, point));
    }
}

/* Returns one of the categorical dimensions that are active at the point, with a chance that grows
 * with its other categories, or SIZE_MAX if there is none. */
static size_t draw_categorical(const struct encoded_space *space, const double *point,
                               struct rng *rng)
{
    size_t chosen = SIZE_MAX;
    double total = 0;
    for (size_t d = 0; d < space->len; d++) {
        if (!space->dimensions[d].is_category || isnan(point[d]))
            continue;
        double rivals = (double)space->dimensions[d].level_count - 1;
        total += rivals;
        if (rng_unit(rng) * total < rivals)
            chosen = d;
    }
    return chosen;
}

/* The best category is often only the first that was tuned, since each needs other values of the
 * other parameters. So once it has had its trials, they sometimes all count as others, and the
 * suggestion tunes its best rival. That grows rare again if it stays the best. Returns whether it
 * was set aside. */
static bool set_best_category_aside(const struct study *study, struct observation *observations,
                                    struct rng *rng)
{
    const struct observation *best;
    if (study_best(study, &best, 1) == 0)
        return false;
    size_t d = draw_categorical(study->space, best->point, rng);
    if (d == SIZE_MAX)
        return false;
    double category = best->point[d];
    double trials = 0;
    for (size_t i = 0; i < study->len; i++)
        trials += observation_has_loss(&observations[i]) && observations[i].point[d] == category;
    double early_share = CATEGORY_TRIALS / trials;
    if (rng_unit(rng) >= fmin(1 - early_share, 2 * early_share))
        return false;
    for (size_t i = 0; i < study->len; i++)
        if (observations[i].point[d] == category)
            observations[i].kind = OBSERVATION_NO_RESULT;
    return true;
}

static void suggest_for_one_objective(const struct study *study, struct rng *rng, struct top_k *out)
{
    AUTO_FREE struct observation *observations = xcalloc(study->len, sizeof(*observations));
    memcpy(observations, study->observations, study->len * sizeof(*observations));
    struct study rivals = { study->space, observations, .len = study->len };
    int rounds = 0;
    while (rounds < MAX_SET_ASIDE && set_best_category_aside(&rivals, observations, rng))
        rounds++;
    if (rounds > 0)
        offer_draws(&rivals, false, rng, out);
    if (out->len == 0)
        offer_draws(study, false, rng, out);
}

/* A front often has distant parts, and ends at the bounds of parameters, so half of the suggestions
 * for one come from wide kernels. */
void tpe_suggest(const struct study *study, struct rng *rng, struct top_k *out)
{
    if (study->is_exploring) {
        offer_draws(study, false, rng, out);
        return;
    }
    if (study->other_objectives == 0) {
        suggest_for_one_objective(study, rng, out);
        return;
    }
    AUTO_FREE struct observation *scalarized = scalarize_several(study, AIMS, rng);
    struct study single = { study->space, scalarized, .len = study->len };
    offer_draws(&single, rng_unit(rng) < 0.5, rng, out);
}
