#include "search/model/quantile.h"

#include "search/model/linalg.h"

#define BISECTIONS 60
#define MAX_TERMS 1000
#define TINY 1e-300

double quantile_normal(double share)
{
    double x = 0;
    double step = 8;
    for (int i = 0; i < BISECTIONS; i++) {
        x += erfc(-x / M_SQRT2) / 2 < share ? step : -step;
        step /= 2;
    }
    return x;
}

static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

static double away_from_zero(double x)
{
    return fabs(x) < TINY ? TINY : x;
}

/* The incomplete beta function as a continued fraction, by Lentz's method. It converges quickly
 * for an x below the mean. */
static double beta_tail(double a, double b, double x)
{
    double fraction = 1;
    double ahead = 1;
    double behind = 0;
    for (int term = 1; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double numerator = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        numerator *= x / ((a + term - 1) * (a + term));
        behind = 1 / away_from_zero(1 + numerator * behind);
        ahead = away_from_zero(1 + numerator / ahead);
        fraction *= ahead * behind;
        if (!(fabs(ahead * behind - 1) > 1e-13))
            break;
    }
    double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
    return exp(a * log(x) + b * log1p(-x) - log_beta) / (a * fraction);
}

double quantile_beta(double a, double b, double share)
{
    /* Halving the range of the log-odds finds a value near 0 to as many digits as any other. */
    double log_odds = 0;
    double step = 256;
    for (int i = 0; i < BISECTIONS; i++) {
        double x = 1 / (1 + exp(-log_odds));
        double below = x < (a + 1) / (a + b + 2) ? beta_tail(a, b, x)
                                                 : 1 - beta_tail(b, a, 1 / (1 + exp(log_odds)));
        log_odds += below < share ? step : -step;
        step /= 2;
    }
    return 1 / (1 + exp(-log_odds));
}
