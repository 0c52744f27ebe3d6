#include "search/lead_significance.h"

#include <math.h>

#include "search/model/sample_stats.h"

/* The first repeat is always left out. A first task from before the file had `repeats` used the
 * script's default, which is likely the same value. */
static struct lead compare(const struct spec *spec, const struct repeated_trial *best,
                           const struct repeated_trial *rival)
{
    struct sample differences = { 0 };
    struct sample own = { 0 };
    struct sample other = { 0 };
    for (int64_t i = 1; i < spec->repeats.count; i++) {
        if (i == best->first.index || i == rival->first.index)
            continue;
        double difference = best->repeats[i].value - rival->repeats[i].value;
        sample_add(&differences, spec->metric.maximize ? difference : -difference);
        sample_add(&own, best->repeats[i].value);
        sample_add(&other, rival->repeats[i].value);
    }
    struct lead lead = { rival, (int64_t)differences.len, sample_mean(&differences), NAN };

    /* A script that ignores the values would otherwise make any lead look certain. */
    if (sample_std(&own) > 0 || sample_std(&other) > 0)
        lead.p_value = lead.difference > 0 ? sample_t_test(&differences) : 1;
    return lead;
}

/* A comparison that could not be made is less clear than any other. */
static bool is_less_clear(struct lead lead, struct lead other)
{
    double p_value = isnan(lead.p_value) ? INFINITY : lead.p_value;
    double other_p_value = isnan(other.p_value) ? INFINITY : other.p_value;
    return p_value == other_p_value ? lead.difference < other.difference : p_value > other_p_value;
}

struct lead lead_find_least_clear(const struct spec *spec, struct trial_table *table)
{
    const struct repeated_trial *best = trial_table_totals(table)->best;
    struct lead closest = { .difference = NAN, .p_value = NAN };
    const struct repeated_trial *trial;
    for (int64_t number = 1; best && (trial = trial_table_get(table, number)); number++) {
        if (trial == best || isnan(trial->mean) || trial->misses_require)
            continue;
        struct lead lead = compare(spec, best, trial);
        if (!closest.rival || is_less_clear(lead, closest))
            closest = lead;
    }
    return closest;
}
