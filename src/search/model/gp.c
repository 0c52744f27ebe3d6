#include "search/model/gp.h"

#include <string.h>

#include "base/alloc.h"
#include "search/model/kernel.h"
#include "search/model/lbfgs.h"
#include "search/model/linalg.h"
#include "search/model/warp.h"

#define JITTER 1e-12 /* the least noise, as a share of the kernel's variance */

/* The hyperparameters, as logarithms. The kernel's own follow. */
enum {
    HYPER_WARP_OFFSET,
    HYPER_NOISE,
    HYPER_WORST_NOISE, /* extra for the worst trials, so that the fit need not follow a cliff */
    HYPER_PRUNED_NOISE,
    HYPER_KERNEL,
    HYPER_WEIGHT_OFFSETS = HYPER_KERNEL + KERNEL_WEIGHT_OFFSETS,
};

/* A normal prior, cut off at the bounds. */
struct prior {
    double mean, deviation;
    double low, high;
    double start;
};

struct gp {
    const struct study *study; /* NULL once it is fitted */
    struct kernel *kernel;
    struct prior priors[HYPER_WEIGHT_OFFSETS];
    size_t len; /* the observations, followed by the pseudo-observations */

    double *gaps;
    double *badness;      /* from 0 for the best to 1 for the worst */
    double *values;       /* the warped gaps */
    double *value_slopes; /* by HYPER_WARP_OFFSET */
    double mean;
    double noise;     /* the deviation of the noise that all observations have */
    double *factor;   /* the Cholesky factor of the covariances plus noise */
    double *whitened; /* the values less the mean, times the factor's inverse */
    double *rows;     /* what kernel_fill() gave for each observation */

    struct kernel_row latest; /* of the last prediction, times the factor's inverse */
    double latest_deviation;
    double *factors; /* scratch space for one row */
};

static struct kernel_row row_of(const struct gp *gp, size_t index)
{
    double *storage = gp->rows + 3 * triangle_size(index);
    size_t len = index + 1;
    return (struct kernel_row){ gp->study->observations[index].point, len, storage, storage + len,
                                storage + 2 * len };
}

/* How much of one kind of noise an observation has. */
static double noise_weight(const struct gp *gp, size_t index, int hyperparameter)
{
    if (hyperparameter == HYPER_PRUNED_NOISE)
        return gp->study->observations[index].kind == OBSERVATION_PRUNED;
    return hyperparameter == HYPER_WORST_NOISE ? gp->badness[index] : 1;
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
static struct warp_jacobian condition(struct gp *gp, const double *hyperparameters)
{
    kernel_set_hyperparameters(gp->kernel, hyperparameters + HYPER_KERNEL);
    struct warp_jacobian jacobian = warp_apply(
        gp->gaps, gp->len, hyperparameters[HYPER_WARP_OFFSET], gp->values, gp->value_slopes);
    double *ones = gp->factors;
    for (size_t i = 0; i < gp->len; i++) {
        double noise = 0;
        for (int kind = HYPER_NOISE; kind < HYPER_KERNEL; kind++)
            noise += exp(hyperparameters[kind]) * noise_weight(gp, i, kind);
        struct kernel_row row = row_of(gp, i);
        extend_factor(gp, &row, noise);
        gp->whitened[i] = gp->values[i];
        ones[i] = 1;
    }
    cholesky_forward(gp->factor, gp->len, gp->whitened);
    cholesky_forward(gp->factor, gp->len, ones);
    gp->mean = vector_dot(ones, gp->whitened, gp->len) / vector_dot(ones, ones, gp->len);
    vector_add(gp->whitened, -gp->mean, ones, gp->len);
    return jacobian;
}

/* Returns the negative log prior. The weight offsets have heavy tails (Student's t), so that
 * dimensions are treated alike until one proves to matter far more, or not at all. */
static double prior_cost(const struct gp *gp, const double *hyperparameters, double *gradient)
{
    double cost = 0;
    for (size_t i = 0; i < HYPER_WEIGHT_OFFSETS; i++) {
        const struct prior *prior = &gp->priors[i];
        double z = (hyperparameters[i] - prior->mean) / prior->deviation;
        cost += z * z / 2;
        gradient[i] = z / prior->deviation;
    }
    const double tail_scale = 4;
    const double tail_power = 1.5;
    for (size_t d = 0; d < gp->study->space->len; d++) {
        double offset = hyperparameters[HYPER_WEIGHT_OFFSETS + d];
        cost += tail_power * log1p(offset * offset / tail_scale);
        gradient[HYPER_WEIGHT_OFFSETS + d] =
            2 * tail_power * offset / (tail_scale + offset * offset);
    }
    return cost;
}

/* Returns the negative log posterior. It overwrites the factor, so call condition() before
 * predicting. */
static double cost_of(void *context, const double *hyperparameters, double *gradient)
{
    struct gp *gp = context;
    struct warp_jacobian jacobian = condition(gp, hyperparameters);
    double cost = prior_cost(gp, hyperparameters, gradient) - jacobian.log +
                  vector_dot(gp->whitened, gp->whitened, gp->len) / 2;
    for (size_t i = 0; i < gp->len; i++)
        cost += log(triangle_row(gp->factor, i)[i]);

    double *by_value = gp->whitened; /* the cost's slope by each value */
    cholesky_backward(gp->factor, gp->len, by_value);
    gradient[HYPER_WARP_OFFSET] += vector_dot(by_value, gp->value_slopes, gp->len) - jacobian.slope;
    cholesky_invert(gp->factor, gp->len);
    for (size_t i = 0; i < gp->len; i++) {
        double *factors = triangle_row(gp->factor, i); /* the cost's slope by each covariance */
        vector_add(factors, -by_value[i], by_value, i + 1);
        factors[i] /= 2;
        struct kernel_row row = row_of(gp, i);
        kernel_add_hyperparameter_gradient(gp->kernel, &row, factors, gradient + HYPER_KERNEL);
        for (int kind = HYPER_NOISE; kind < HYPER_KERNEL; kind++)
            gradient[kind] += factors[i] * exp(hyperparameters[kind]) * noise_weight(gp, i, kind);
    }
    return cost;
}

static void choose_priors(struct gp *gp, struct gp_options options)
{
    /* Points lie further apart among more dimensions, so length scales grow to match. */
    double weight = log(16 / (double)gp->study->space->len / (options.span * options.span));
    const struct prior priors[] = {
        [HYPER_WARP_OFFSET] = { 1, 1.5, -5, 7, 1 },
        [HYPER_NOISE] = { -9, 5, -25, 0, -6 },
        [HYPER_WORST_NOISE] = { -6, 4, -25, 1, -4 },
        [HYPER_PRUNED_NOISE] = { -3, 1.5, -7, 1, -3 },
        [HYPER_KERNEL + KERNEL_JOINT] = { 0, 1.5, -8, 10, -0.5 },
        [HYPER_KERNEL + KERNEL_ADDITIVE] = { -1, 2, -9, 10, -1 },
        [HYPER_KERNEL + KERNEL_SHARPNESS] = { 0.5, 1, -4, 6, 0.5 },
        [HYPER_KERNEL + KERNEL_WEIGHT] = { weight, 1.5, weight - 8, weight + 8, weight },
    };
    memcpy(gp->priors, priors, sizeof(priors));
    if (options.keeps_scale)
        gp->priors[HYPER_WARP_OFFSET] = (struct prior){ 4, 0.5, -5, 7, 4 };
}

static void fit(struct gp *gp, int max_calls)
{
    size_t len = HYPER_WEIGHT_OFFSETS + gp->study->space->len;
    AUTO_FREE double *hyperparameters = vector_new(len);
    AUTO_FREE double *low = vector_new(len);
    AUTO_FREE double *high = vector_new(len);
    for (size_t i = 0; i < len; i++) {
        struct prior prior =
            i < HYPER_WEIGHT_OFFSETS ? gp->priors[i] : (struct prior){ .low = -16, .high = 8 };
        hyperparameters[i] = prior.start;
        low[i] = prior.low;
        high[i] = prior.high;
    }
    struct lbfgs lbfgs = {
        cost_of, gp, len, low, high, .first_step = 1.5, .tolerance = 0.03, .max_calls = max_calls
    };
    lbfgs_minimize(&lbfgs, hyperparameters);
    condition(gp, hyperparameters);
    gp->noise = exp(hyperparameters[HYPER_NOISE] / 2);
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
    size_t capacity = len + options.extra_capacity;
    AUTO_FREE double *gaps = vector_new(len);
    for (size_t i = 0; i < len; i++)
        gaps[i] = study->observations[i].loss;
    if (len < 2 || !warp_measure_gaps(gaps, len))
        return NULL;

    struct gp *gp = xmalloc(sizeof(*gp));
    *gp = (struct gp){
        .study = study,
        .kernel = kernel_new(study->space, capacity),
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
    choose_priors(gp, options);
    fit(gp, options.max_calls);
    gp->study = NULL;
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

double gp_noise(const struct gp *gp)
{
    return gp->noise;
}

struct prediction gp_predict(struct gp *gp, const double *point)
{
    gp->latest.point = point;
    gp->latest.len = gp->len;
    kernel_fill(gp->kernel, &gp->latest);
    double *whitened = gp->latest.values;
    cholesky_forward(gp->factor, gp->len, whitened);
    double variance = kernel_variance(gp->kernel);
    gp->latest_deviation =
        sqrt(fmax(variance - vector_dot(whitened, whitened, gp->len), JITTER * variance / 100));
    return (struct prediction){ gp->mean + vector_dot(whitened, gp->whitened, gp->len),
                                gp->latest_deviation };
}

void gp_add_gradient(struct gp *gp, struct prediction slopes, double *gradient)
{
    for (size_t i = 0; i < gp->len; i++)
        gp->factors[i] = slopes.mean * gp->whitened[i] -
                         slopes.deviation / gp->latest_deviation * gp->latest.values[i];
    cholesky_backward(gp->factor, gp->len, gp->factors);
    kernel_add_point_gradient(gp->kernel, &gp->latest, gp->factors, gradient);
}

void gp_add_pseudo_observation(struct gp *gp, const double *point, struct prediction prediction)
{
    size_t index = gp->len++;
    kernel_add_point(gp->kernel, point);
    gp->latest.point = point;
    gp->latest.len = gp->len;
    extend_factor(gp, &gp->latest, prediction.deviation * prediction.deviation);
    const double *row = triangle_row(gp->factor, index);
    gp->whitened[index] =
        (prediction.mean - gp->mean - vector_dot(row, gp->whitened, index)) / row[index];
}
