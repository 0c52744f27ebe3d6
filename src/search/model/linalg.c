#include "search/model/linalg.h"

#include <string.h>

#include "base/alloc.h"

#define LANES 4

double *vector_new(size_t len)
{
    return xcalloc(len + 1, sizeof(double));
}

/* The compiler may not reorder one sum, but it can run several side by side. */
double vector_dot(const double *a, const double *b, size_t len)
{
    double sums[LANES] = { 0 };
    size_t i = 0;
    for (; i + LANES <= len; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    double sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (; i < len; i++)
        sum += a[i] * b[i];
    return sum;
}

void vector_add(double *restrict to, double factor, const double *restrict from, size_t len)
{
    for (size_t i = 0; i < len; i++)
        to[i] += factor * from[i];
}

static int compare_values(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

double vector_quantile(const double *values, size_t len, double share)
{
    AUTO_FREE double *sorted = vector_new(len);
    memcpy(sorted, values, len * sizeof(*values));
    qsort(sorted, len, sizeof(*sorted), compare_values);
    return sorted[(size_t)(share * (double)(len - 1) + 0.5)];
}

void cholesky_extend(double *triangle, size_t row, double min_pivot)
{
    double *entries = triangle_row(triangle, row);
    cholesky_forward(triangle, row, entries);
    entries[row] = sqrt(fmax(entries[row] - vector_dot(entries, entries, row), min_pivot));
}

void cholesky_forward(double *factor, size_t rows, double *vector)
{
    for (size_t i = 0; i < rows; i++) {
        const double *row = triangle_row(factor, i);
        vector[i] = (vector[i] - vector_dot(row, vector, i)) / row[i];
    }
}

void cholesky_backward(double *factor, size_t rows, double *vector)
{
    for (size_t i = rows; i-- > 0;) {
        const double *row = triangle_row(factor, i);
        vector[i] /= row[i];
        vector_add(vector, -vector[i], row, i);
    }
}

void cholesky_invert(double *factor, size_t rows)
{
    AUTO_FREE double *sum = vector_new(rows);
    for (size_t i = 0; i < rows; i++) {
        double *row = triangle_row(factor, i);
        memset(sum, 0, i * sizeof(*sum));
        for (size_t k = 0; k < i; k++)
            vector_add(sum, row[k], triangle_row(factor, k), k + 1);
        row[i] = 1 / row[i];
        for (size_t j = 0; j < i; j++)
            row[j] = -sum[j] * row[i];
    }
    /* The factor now holds L's inverse. Each row of its transpose times itself depends only on the
     * rows below, so the product can be written in place. */
    for (size_t i = 0; i < rows; i++) {
        memset(sum, 0, (i + 1) * sizeof(*sum));
        for (size_t k = i; k < rows; k++) {
            const double *below = triangle_row(factor, k);
            vector_add(sum, below[i], below, i + 1);
        }
        memcpy(triangle_row(factor, i), sum, (i + 1) * sizeof(*sum));
    }
}
