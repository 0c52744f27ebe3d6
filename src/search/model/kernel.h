/* How alike the losses at two points are expected to be. It is the sum of a Matérn-5/2 kernel over
 * all dimensions and of a kernel for each dimension alone, since much of a parameter's effect is
 * often the same whatever the others are, and that much can be learnt from far fewer trials. */
#pragma once

#include "search/model/encoded_space.h"

/* What a fit chooses, as logarithms. They are followed by one for each dimension: how far its
 * weight departs from the common one. A weight is the inverse square of a length scale. */
enum {
    KERNEL_JOINT,     /* the variance of the first part */
    KERNEL_SEPARATE,  /* and of the second */
    KERNEL_SHARPNESS, /* of the second part's weights, against the first's */
    KERNEL_WEIGHT,
    KERNEL_DEPARTURES,
};

struct kernel;

/* It holds at most `capacity` points. The shape must outlive it. */
struct kernel *kernel_new(const struct encoded_space *shape, size_t capacity);
void kernel_free(struct kernel *kernel);

void kernel_add_point(struct kernel *kernel, const double *point);
void kernel_tune(struct kernel *kernel, const double *settings);

/* Of any point with itself. */
double kernel_variance(const struct kernel *kernel);

/* Covariances between one point and the first few that the kernel holds. */
struct kernel_row {
    const double *point;
    size_t len;
    double *values;
    double *joint;  /* the first part of each value */
    double *slopes; /* of that, by the weighted square of the distance */
};

void kernel_fill(struct kernel *kernel, const struct kernel_row *row);

/* Each adds to `gradient` that of the sum of a filled row's values times `factors`: by the
 * settings, or by the row's point. The second leaves out categories and absent coordinates. */
void kernel_add_by_settings(struct kernel *kernel, const struct kernel_row *row,
                            const double *factors, double *gradient);
void kernel_add_by_point(struct kernel *kernel, const struct kernel_row *row, const double *factors,
                         double *gradient);
