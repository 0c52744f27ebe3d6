/* The little linear algebra that a Gaussian process needs. Sums are taken in a fixed order. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

static inline double clamp(double x, double low, double high)
{
    return x < low ? low : x > high ? high : x;
}

/* Returns a new array of zeros, which the caller frees. */
double *vector_new(size_t len);

double vector_dot(const double *a, const double *b, size_t len);

/* Adds `factor` times `from` to `to`. */
void vector_add(double *restrict to, double factor, const double *restrict from, size_t len);

/* Returns the value that this share of the values lie below. `len` must be at least 1. */
double vector_quantile(const double *values, size_t len, double share);

/* A lower triangular matrix is packed row after row, so it can grow. */
static inline size_t triangle_size(size_t rows)
{
    return rows * (rows + 1) / 2;
}

static inline double *triangle_row(double *triangle, size_t row)
{
    return triangle + triangle_size(row);
}

/* Turns a row of a symmetric matrix into that of its Cholesky factor L, given the rows before it.
 * Rounding cannot bring the square of the diagonal below `min_pivot`. */
void cholesky_extend(double *triangle, size_t row, double min_pivot);

/* Multiply `vector` by the inverse of L, and of its transpose. */
void cholesky_forward(double *factor, size_t rows, double *vector);
void cholesky_backward(double *factor, size_t rows, double *vector);

/* Replaces L with the lower triangle of the inverse of the matrix that it is the factor of. */
void cholesky_invert(double *factor, size_t rows);
