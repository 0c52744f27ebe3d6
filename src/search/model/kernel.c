#include "search/model/kernel.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "search/model/linalg.h"

struct kernel {
    const struct encoded_space *shape;
    size_t capacity;
    size_t len;
    double *columns; /* the points, dimension by dimension, so that loops over them vectorise */
    double *weights;
    double joint;
    double separate; /* for each dimension */
    double sharpness;
    double *terms; /* room for two rows */
};

struct kernel *kernel_new(const struct encoded_space *shape, size_t capacity)
{
    struct kernel *kernel = xmalloc(sizeof(*kernel));
    *kernel = (struct kernel){ .shape = shape,
                               .capacity = capacity,
                               .columns = vector_new(shape->len * capacity),
                               .weights = vector_new(shape->len),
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

/* An absent coordinate is a category of its own, or else the middle. */
static double coordinate(const struct kernel *kernel, const double *point, size_t dimension)
{
    if (!isnan(point[dimension]))
        return point[dimension];
    return kernel->shape->dimensions[dimension].is_category ? -1 : 0.5;
}

/* The cap puts every two categories equally far apart, and binds nothing else. */
static double square_distance(double a, double b)
{
    double square = (a - b) * (a - b);
    return square < 1 ? square : 1;
}

void kernel_add_point(struct kernel *kernel, const double *point)
{
    assert(kernel->len < kernel->capacity);
    for (size_t d = 0; d < kernel->shape->len; d++)
        kernel->columns[d * kernel->capacity + kernel->len] = coordinate(kernel, point, d);
    kernel->len++;
}

void kernel_tune(struct kernel *kernel, const double *settings)
{
    kernel->joint = exp(settings[KERNEL_JOINT]);
    kernel->separate = exp(settings[KERNEL_SEPARATE]) / (double)kernel->shape->len;
    kernel->sharpness = exp(settings[KERNEL_SHARPNESS]);
    for (size_t d = 0; d < kernel->shape->len; d++)
        kernel->weights[d] = exp(settings[KERNEL_WEIGHT] + settings[KERNEL_DEPARTURES + d]);
}

double kernel_variance(const struct kernel *kernel)
{
    return kernel->joint + kernel->separate * (double)kernel->shape->len;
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
    for (size_t d = 0; d < kernel->shape->len; d++) {
        const double *column = kernel->columns + d * kernel->capacity;
        double x = coordinate(kernel, row->point, d);
        double weight = kernel->weights[d];
        for (size_t i = 0; i < row->len; i++) {
            double square = weight * square_distance(x, column[i]);
            double near = closeness(sharpness, square);
            squares[i] += square;
            values[i] += near * near;
        }
    }
    for (size_t i = 0; i < row->len; i++) {
        double r = sqrt(5 * squares[i]);
        double decay = kernel->joint * exp(-r);
        row->joint[i] = decay * (1 + r + r * r * (1.0 / 3));
        row->slopes[i] = decay * (1 + r) * (-5.0 / 6);
        values[i] = row->joint[i] + kernel->separate * values[i];
    }
}

void kernel_add_by_settings(struct kernel *kernel, const struct kernel_row *row,
                            const double *factors, double *gradient)
{
    double joint = vector_dot(factors, row->joint, row->len);
    gradient[KERNEL_JOINT] += joint;
    gradient[KERNEL_SEPARATE] += vector_dot(factors, row->values, row->len) - joint;

    double *restrict by_joint = kernel->terms;
    double *restrict by_separate = kernel->terms + kernel->capacity;
    double sharpness = kernel->sharpness;
    for (size_t d = 0; d < kernel->shape->len; d++) {
        const double *column = kernel->columns + d * kernel->capacity;
        double x = coordinate(kernel, row->point, d);
        double weight = kernel->weights[d];
        for (size_t i = 0; i < row->len; i++) {
            double square = weight * square_distance(x, column[i]);
            double near = closeness(sharpness, square);
            by_joint[i] = square * row->slopes[i];
            by_separate[i] = square * near * near * near;
        }
        double separate =
            -2 * sharpness * kernel->separate * vector_dot(factors, by_separate, row->len);
        double both = vector_dot(factors, by_joint, row->len) + separate;
        gradient[KERNEL_SHARPNESS] += separate;
        gradient[KERNEL_WEIGHT] += both;
        gradient[KERNEL_DEPARTURES + d] += both;
    }
}

void kernel_add_by_point(struct kernel *kernel, const struct kernel_row *row, const double *factors,
                         double *gradient)
{
    double *restrict terms = kernel->terms;
    double sharpness = kernel->sharpness;
    double steepness = -2 * sharpness * kernel->separate;
    for (size_t d = 0; d < kernel->shape->len; d++) {
        double x = row->point[d];
        if (kernel->shape->dimensions[d].is_category || isnan(x))
            continue;
        const double *column = kernel->columns + d * kernel->capacity;
        double weight = kernel->weights[d];
        for (size_t i = 0; i < row->len; i++) {
            double near = closeness(sharpness, weight * square_distance(x, column[i]));
            terms[i] = (row->slopes[i] + steepness * near * near * near) * (x - column[i]);
        }
        gradient[d] += 2 * weight * vector_dot(factors, terms, row->len);
    }
}
