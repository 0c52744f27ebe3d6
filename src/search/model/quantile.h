/* The value that a share of a distribution lies below. The share is strictly between 0 and 1. */
#pragma once

/* Of the standard normal. */
double quantile_normal(double share);

double quantile_beta(double a, double b, double share);
