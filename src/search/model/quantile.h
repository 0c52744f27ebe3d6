/* Quantile functions: each returns the value that `share` of a distribution lies below. The share
 * must be strictly between 0 and 1. */
#pragma once

/* For the standard normal distribution. */
double quantile_normal(double share);

double quantile_beta(double a, double b, double share);
