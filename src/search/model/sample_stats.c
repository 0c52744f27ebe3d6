#include "search/model/sample_stats.h"

#include <math.h>

/* This is Welford's update, which stays exact when all values are equal. */
void sample_add(struct sample *sample, double value)
{
    double deviation = value - sample->mean;
    sample->mean += deviation / (double)++sample->len;
    sample->squares += deviation * (value - sample->mean);
}

double sample_mean(const struct sample *sample)
{
    return sample->len > 0 ? sample->mean : NAN;
}

double sample_std(const struct sample *sample)
{
    return sample->len > 1 ? sqrt(sample->squares / (double)(sample->len - 1)) : NAN;
}

/* Returns P(|T| < t). For whole degrees of freedom that is a finite series in the cosine of
 * atan(t / sqrt(freedom)), of its odd powers if they are odd and otherwise of its even ones. */
static double probability_within(double t, size_t freedom)
{
    double angle = atan(t / sqrt((double)freedom));
    double cosine = cos(angle);
    double term = freedom % 2 ? cosine : 1;
    double sum = 0;
    for (size_t power = freedom % 2; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double sample_t_test(const struct sample *sample)
{
    double t = fabs(sample->mean) * sqrt((double)sample->len) / sample_std(sample);
    return isnan(t) ? NAN : fmax(1 - probability_within(t, sample->len - 1), 0);
}
