#include "search/model/kernel.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

struct kernel {
    const struct encoded_space *space;
    size_t capacity;
    size_t len;
    double *columns; /* the points, dimension by dimension, so that loops over them vectorise */
    double *weights;
    double joint;
    double additive; /* for each dimension */
    double sharpness;
    double *terms; /* scratch space for two rows */
};

struct kernel *kernel_new(const struct encoded_space *space, size_t capacity)
{
    struct kernel *kernel = xmalloc(sizeof(*kernel));
    *kernel = (struct kernel){ .space = space,
                               .capacity = capacity,
                               .columns = vector_new(space->len * capacity),
                               .weights = vector_new(space->len),
                               .terms = vector_new(2 * capacity) };
    return kernel;
}

void kernel_free(struct kernel *kernel)
{
    free(kernel->columns);
    free(kernel->weights);
    free(kernel->terms);
    free(kernel);
}

/* An inactive dimension counts as a category of its own, or else as the middle of the range. */
static double coordinate(const struct kernel *kernel, const double *point, size_t dimension)
{
    if (!isnan(point[dimension]))
        return point[dimension];
    return kernel->space->dimensions[dimension].is_category ? -1 : 0.5;
}

/* The cap makes all categories equally far apart. */
static double cap_of(const struct kernel *kernel, size_t dimension)
{
    return kernel->space->dimensions[dimension].is_category ? 1 : INFINITY;
}

static double square_distance(double a, double b, double cap)
{
    double square = (a - b) * (a - b);
    return square < cap ? square : cap;
}

void kernel_add_point(struct kernel *kernel, const double *point)
{
    assert(kernel->len < kernel->capacity);
    for (size_t d = 0; d < kernel->space->len; d++)
        kernel->columns[d * kernel->capacity + kernel->len] = coordinate(kernel, point, d);
    kernel->len++;
}

void kernel_set_hyperparameters(struct kernel *kernel, const double *hyperparameters)
{
    kernel->joint = exp(hyperparameters[KERNEL_JOINT]);
    kernel->additive = exp(hyperparameters[KERNEL_ADDITIVE]) / (double)kernel->space->len;
    kernel->sharpness = exp(hyperparameters[KERNEL_SHARPNESS]);
    for (size_t d = 0; d < kernel->space->len; d++)
        kernel->weights[d] =
            exp(hyperparameters[KERNEL_WEIGHT] + hyperparameters[KERNEL_WEIGHT_OFFSETS + d]);
}

double kernel_variance(const struct kernel *kernel)
{
    return kernel->joint + kernel->additive * (double)kernel->space->len;
}

/* A dimension's own kernel is the square of this: a rational quadratic, which needs no exp(). */
static double closeness(double sharpness, double square)
{
    return 1 / (1 + sharpness * square);
}

void kernel_fill(struct kernel *kernel, const struct kernel_row *row)
{
    double *restrict squares = memset(kernel->terms, 0, row->len * sizeof(double));
    double *restrict values = memset(row->values, 0, row->len * sizeof(double));
    double sharpness = kernel->sharpness;
    for (size_t d = 0; d < kernel->space->len; d++) {
        const double *column = kernel->columns + d * kernel->capacity;
        double x = coordinate(kernel, row->point, d);
        double weight = kernel->weights[d];
        double cap = cap_of(kernel, d);
        for (size_t i = 0; i < row->len; i++) {
            double square = weight * square_distance(x, column[i], cap);
            double similarity = closeness(sharpness, square);
            squares[i] += square;
            values[i] += similarity * similarity;
        }
    }
    for (size_t i = 0; i < row->len; i++) {
        double r = sqrt(5 * squares[i]);
        double decay = kernel->joint * exp(-r);
        row->joint[i] = decay * (1 + r + r * r * (1.0 / 3));
        row->slopes[i] = decay * (1 + r) * (-5.0 / 6);
        values[i] = row->joint[i] + kernel->additive * values[i];
    }
}

void kernel_add_hyperparameter_gradient(struct kernel *kernel, const struct kernel_row *row,
                                        const double *factors, double *gradient)
{
    double joint = vector_dot(factors, row->joint, row->len);
    gradient[KERNEL_JOINT] += joint;
    gradient[KERNEL_ADDITIVE] += vector_dot(factors, row->values, row->len) - joint;

    double *restrict by_joint = kernel->terms;
    double *restrict by_additive = kernel->terms + kernel->capacity;
    double sharpness = kernel->sharpness;
    for (size_t d = 0; d < kernel->space->len; d++) {
        const double *column = kernel->columns + d * kernel->capacity;
        double x = coordinate(kernel, row->point, d);
        double weight = kernel->weights[d];
        double cap = cap_of(kernel, d);
        for (size_t i = 0; i < row->len; i++) {
            double square = weight * square_distance(x, column[i], cap);
            double similarity = closeness(sharpness, square);
            by_joint[i] = square * row->slopes[i];
            by_additive[i] = square * similarity * similarity * similarity;
        }
        double additive =
            -2 * sharpness * kernel->additive * vector_dot(factors, by_additive, row->len);
        double both = vector_dot(factors, by_joint, row->len) + additive;
        gradient[KERNEL_SHARPNESS] += additive;
        gradient[KERNEL_WEIGHT] += both;
        gradient[KERNEL_WEIGHT_OFFSETS + d] += both;
    }
}

void kernel_add_point_gradient(struct kernel *kernel, const struct kernel_row *row,
                               const double *factors, double *gradient)
{
    double *restrict terms = kernel->terms;
    double sharpness = kernel->sharpness;
    double steepness = -2 * sharpness * kernel->additive;
    for (size_t d = 0; d < kernel->space->len; d++) {
        double x = row->point[d];
        if (kernel->space->dimensions[d].is_category || isnan(x))
            continue;
        const double *column = kernel->columns + d * kernel->capacity;
        double weight = kernel->weights[d];
        double cap = cap_of(kernel, d);
        for (size_t i = 0; i < row->len; i++) {
            double similarity = closeness(sharpness, weight * square_distance(x, column[i], cap));
            terms[i] = (row->slopes[i] + steepness * similarity * similarity * similarity) *
                       (x - column[i]);
        }
        gradient[d] += 2 * weight * vector_dot(factors, terms, row->len);
    }
}
