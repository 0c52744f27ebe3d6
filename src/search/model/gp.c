#include "search/model/gp.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/kernel.h"
#include "search/model/lbfgs.h"
#include "search/model/linalg.h"
#include "search/model/warp.h"

#define JITTER 1e-12 /* the least noise, as a share of the kernel's variance */

/* What the fit chooses, as logarithms. The kernel's settings follow. */
enum {
    SETTING_OFFSET, /* of the warp */
    SETTING_NOISE,
    SETTING_BAD_NOISE, /* more for the worst trials, so that a cliff need not be followed exactly */
    SETTING_GUESS_NOISE,
    SETTING_KERNEL,
    SETTING_DEPARTURES = SETTING_KERNEL + KERNEL_DEPARTURES,
};

/* A normal prior, cut off at the bounds. */
struct prior {
    double mean, deviation;
    double low, high;
    double start;
};

struct gp {
    const struct study *study;
    struct kernel *kernel;
    struct prior priors[SETTING_DEPARTURES];
    size_t len; /* the observations, and then what has been assumed */

    double *gaps;
    double *badness;      /* from 0 for the best to 1 for the worst */
    double *values;       /* the warped gaps */
    double *value_slopes; /* by SETTING_OFFSET */
    double mean;
    double *factor;   /* Cholesky's, of the covariances with the noise */
    double *whitened; /* the values less the mean, times the factor's inverse */
    double *rows;     /* what kernel_fill() gave for each observation */

    struct kernel_row latest; /* its values are times the factor's inverse */
    double latest_deviation;
    double *factors; /* room for a row */
};

static struct kernel_row row_of(const struct gp *gp, size_t index)
{
    double *room = gp->rows + 3 * triangle_size(index);
    size_t len = index + 1;
    return (struct kernel_row){ gp->study->observations[index].point, len, room, room + len,
                                room + 2 * len };
}

/* How much of one kind of noise an observation has. */
static double exposure(const struct gp *gp, size_t index, int setting)
{
    if (setting == SETTING_GUESS_NOISE)
        return gp->study->observations[index].evidence == EVIDENCE_GUESSED;
    return setting == SETTING_BAD_NOISE ? gp->badness[index] : 1;
}

static void extend_factor(struct gp *gp, const struct kernel_row *row, double noise)
{
    size_t index = row->len - 1;
    double jitter = JITTER * kernel_variance(gp->kernel);
    kernel_fill(gp->kernel, row);
    double *entries = triangle_row(gp->factor, index);
    memcpy(entries, row->values, row->len * sizeof(*entries));
    entries[index] += noise + jitter;
    cholesky_extend(gp->factor, index, noise + jitter);
}

/* Conditions the process on the observations, with the likeliest constant mean. */
static struct stretch condition(struct gp *gp, const double *settings)
{
    kernel_tune(gp->kernel, settings + SETTING_KERNEL);
    struct stretch stretch =
        warp_apply(gp->gaps, gp->len, settings[SETTING_OFFSET], gp->values, gp->value_slopes);
    double *ones = gp->factors;
    for (size_t i = 0; i < gp->len; i++) {
        double noise = 0;
        for (int kind = SETTING_NOISE; kind < SETTING_KERNEL; kind++)
            noise += exp(settings[kind]) * exposure(gp, i, kind);
        struct kernel_row row = row_of(gp, i);
        extend_factor(gp, &row, noise);
        gp->whitened[i] = gp->values[i];
        ones[i] = 1;
    }
    cholesky_forward(gp->factor, gp->len, gp->whitened);
    cholesky_forward(gp->factor, gp->len, ones);
    gp->mean = vector_dot(ones, gp->whitened, gp->len) / vector_dot(ones, ones, gp->len);
    vector_add(gp->whitened, -gp->mean, ones, gp->len);
    return stretch;
}

/* Minus the logarithm of the prior. The departures have heavy tails (Student's t), so that
 * dimensions are thought alike until one proves to matter far more, or not at all. */
static double prior_cost(const struct gp *gp, const double *settings, double *gradient)
{
    double cost = 0;
    for (size_t i = 0; i < SETTING_DEPARTURES; i++) {
        const struct prior *prior = &gp->priors[i];
        double z = (settings[i] - prior->mean) / prior->deviation;
        cost += z * z / 2;
        gradient[i] = z / prior->deviation;
    }
    const double breadth = 4;
    const double heft = 1.5;
    for (size_t d = 0; d < gp->study->shape->len; d++) {
        double departure = settings[SETTING_DEPARTURES + d];
        cost += heft * log1p(departure * departure / breadth);
        gradient[SETTING_DEPARTURES + d] = 2 * heft * departure / (breadth + departure * departure);
    }
    return cost;
}

/* Minus the logarithm of the posterior. It leaves the process unfit for predicting. */
static double cost_of(void *context, const double *settings, double *gradient)
{
    struct gp *gp = context;
    struct stretch stretch = condition(gp, settings);
    double cost = prior_cost(gp, settings, gradient) - stretch.log +
                  vector_dot(gp->whitened, gp->whitened, gp->len) / 2;
    for (size_t i = 0; i < gp->len; i++)
        cost += log(triangle_row(gp->factor, i)[i]);

    double *pulls = gp->whitened; /* the cost's slope by each value */
    cholesky_backward(gp->factor, gp->len, pulls);
    gradient[SETTING_OFFSET] += vector_dot(pulls, gp->value_slopes, gp->len) - stretch.slope;
    cholesky_invert(gp->factor, gp->len);
    for (size_t i = 0; i < gp->len; i++) {
        double *factors = triangle_row(gp->factor, i); /* the cost's slope by each covariance */
        vector_add(factors, -pulls[i], pulls, i + 1);
        factors[i] /= 2;
        struct kernel_row row = row_of(gp, i);
        kernel_add_by_settings(gp->kernel, &row, factors, gradient + SETTING_KERNEL);
        for (int kind = SETTING_NOISE; kind < SETTING_KERNEL; kind++)
            gradient[kind] += factors[i] * exp(settings[kind]) * exposure(gp, i, kind);
    }
    return cost;
}

static void choose_priors(struct gp *gp, double span)
{
    /* Points lie further apart among more dimensions, so length scales grow to match. */
    double weight = log(16 / (double)gp->study->shape->len / (span * span));
    const struct prior priors[] = {
        [SETTING_OFFSET] = { 1, 1.5, -5, 7, 1 },
        [SETTING_NOISE] = { -9, 5, -25, 0, -6 },
        [SETTING_BAD_NOISE] = { -6, 4, -25, 1, -4 },
        [SETTING_GUESS_NOISE] = { -3, 1.5, -7, 1, -3 },
        [SETTING_KERNEL + KERNEL_JOINT] = { 0, 1.5, -8, 10, -0.5 },
        [SETTING_KERNEL + KERNEL_SEPARATE] = { -1, 2, -9, 10, -1 },
        [SETTING_KERNEL + KERNEL_SHARPNESS] = { 0.5, 1, -4, 6, 0.5 },
        [SETTING_KERNEL + KERNEL_WEIGHT] = { weight, 1.5, weight - 8, weight + 8, weight },
    };
    memcpy(gp->priors, priors, sizeof(priors));
}

static void fit(struct gp *gp, int max_calls)
{
    size_t len = SETTING_DEPARTURES + gp->study->shape->len;
    AUTO_FREE double *settings = vector_new(len);
    AUTO_FREE double *low = vector_new(len);
    AUTO_FREE double *high = vector_new(len);
    for (size_t i = 0; i < len; i++) {
        struct prior prior =
            i < SETTING_DEPARTURES ? gp->priors[i] : (struct prior){ .low = -16, .high = 8 };
        settings[i] = prior.start;
        low[i] = prior.low;
        high[i] = prior.high;
    }
    struct lbfgs descent = {
        cost_of, gp, len, low, high, .first_step = 1.5, .tolerance = 0.03, .max_calls = max_calls
    };
    lbfgs_run(&descent, settings);
    condition(gp, settings);
}

static void rank_badness(struct gp *gp)
{
    for (size_t i = 0; i < gp->len; i++) {
        double better = 0;
        for (size_t j = 0; j < gp->len; j++)
            better += gp->gaps[j] < gp->gaps[i];
        gp->badness[i] = pow(better / (double)gp->len, 4);
    }
}

struct gp *gp_fit(const struct study *study, struct gp_options options)
{
    size_t len = study->len;
    size_t capacity = len + options.spare;
    AUTO_FREE double *gaps = vector_new(len);
    for (size_t i = 0; i < len; i++)
        gaps[i] = study->observations[i].loss;
    if (len < 2 || !warp_measure_gaps(gaps, len))
        return NULL;

    struct gp *gp = xmalloc(sizeof(*gp));
    *gp = (struct gp){
        .study = study,
        .kernel = kernel_new(study->shape, capacity),
        .len = len,
        .gaps = STEAL(gaps),
        .badness = vector_new(len),
        .values = vector_new(len),
        .value_slopes = vector_new(len),
        .factor = vector_new(triangle_size(capacity)),
        .whitened = vector_new(capacity),
        .rows = vector_new(3 * triangle_size(len)),
        .latest = { .values = vector_new(capacity),
                    .joint = vector_new(capacity),
                    .slopes = vector_new(capacity) },
        .factors = vector_new(capacity),
    };
    for (size_t i = 0; i < len; i++)
        kernel_add_point(gp->kernel, study->observations[i].point);
    rank_badness(gp);
    choose_priors(gp, options.span);
    fit(gp, options.max_calls);
    return gp;
}

void gp_free(struct gp *gp)
{
    if (!gp)
        return;
    double *const vectors[] = { gp->gaps,         gp->badness,       gp->values, gp->value_slopes,
                                gp->factor,       gp->whitened,      gp->rows,   gp->latest.values,
                                gp->latest.joint, gp->latest.slopes, gp->factors };
    for (size_t i = 0; i < ARRAY_LEN(vectors); i++)
        free(vectors[i]);
    kernel_free(gp->kernel);
    free(gp);
}

double gp_value(const struct gp *gp, size_t index)
{
    return gp->values[index];
}

struct belief gp_predict(struct gp *gp, const double *point)
{
    gp->latest.point = point;
    gp->latest.len = gp->len;
    kernel_fill(gp->kernel, &gp->latest);
    double *whitened = gp->latest.values;
    cholesky_forward(gp->factor, gp->len, whitened);
    double variance = kernel_variance(gp->kernel);
    gp->latest_deviation =
        sqrt(fmax(variance - vector_dot(whitened, whitened, gp->len), JITTER * variance / 100));
    return (struct belief){ gp->mean + vector_dot(whitened, gp->whitened, gp->len),
                            gp->latest_deviation };
}

void gp_add_gradient(struct gp *gp, struct belief slopes, double *gradient)
{
    for (size_t i = 0; i < gp->len; i++)
        gp->factors[i] = slopes.mean * gp->whitened[i] -
                         slopes.deviation / gp->latest_deviation * gp->latest.values[i];
    cholesky_backward(gp->factor, gp->len, gp->factors);
    kernel_add_by_point(gp->kernel, &gp->latest, gp->factors, gradient);
}

void gp_assume(struct gp *gp, const double *point, struct belief belief)
{
    size_t index = gp->len++;
    kernel_add_point(gp->kernel, point);
    gp->latest.point = point;
    gp->latest.len = gp->len;
    extend_factor(gp, &gp->latest, belief.deviation * belief.deviation);
    const double *row = triangle_row(gp->factor, index);
    gp->whitened[index] =
        (belief.mean - gp->mean - vector_dot(row, gp->whitened, index)) / row[index];
}
