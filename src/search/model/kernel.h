/* The covariance function of the Gaussian process. It is the sum of a joint Matérn-5/2 kernel over
 * all dimensions and an additive kernel with one term for each dimension. Much of a parameter's
 * effect is often independent of the others, and the additive part learns that from far fewer
 * trials. */
#pragma once

#include "search/model/encoded_space.h"

/* The hyperparameters, as logarithms. A weight is the inverse square of a length scale. */
enum {
    KERNEL_JOINT,          /* the variance of the joint part */
    KERNEL_ADDITIVE,       /* the variance of the additive part */
    KERNEL_SHARPNESS,      /* the additive part's weights, relative to the joint part's */
    KERNEL_WEIGHT,         /* common to all dimensions */
    KERNEL_WEIGHT_OFFSETS, /* the first of one for each dimension, added to KERNEL_WEIGHT */
};

struct kernel;

/* The kernel can hold `capacity` points. The space must outlive it. */
struct kernel *kernel_new(const struct encoded_space *space, size_t capacity);
void kernel_free(struct kernel *kernel);

void kernel_add_point(struct kernel *kernel, const double *point);
void kernel_set_hyperparameters(struct kernel *kernel, const double *hyperparameters);

/* Returns the covariance of any point with itself. */
double kernel_variance(const struct kernel *kernel);

/* Covariances between one point and the first `len` points that the kernel holds. */
struct kernel_row {
    const double *point;
    size_t len;
    double *values;
    double *joint;  /* the joint part of each value */
    double *slopes; /* the derivatives of `joint` by the weighted squared distance */
};

void kernel_fill(struct kernel *kernel, const struct kernel_row *row);

/* Both functions differentiate the dot product of a filled row's values and `factors`, and add the
 * result to `gradient`. The gradient by the point leaves out categories and inactive dimensions. */
void kernel_add_hyperparameter_gradient(struct kernel *kernel, const struct kernel_row *row,
                                        const double *factors, double *gradient);
void kernel_add_point_gradient(struct kernel *kernel, const struct kernel_row *row,
                               const double *factors, double *gradient);
