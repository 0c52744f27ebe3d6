#include "../spec/fixture.h"

#include <math.h>

#include "search/lead_significance.h"
#include "search/model/rng.h"
#include "search/model/sample_stats.h"

#define SEEDS 5
#define FILE_TEXT                                                                                  \
    "command: a ${args}\nparameters: {x: {min: 0, max: 99}}\nmetric: {name: acc, goal: "           \
    "maximize}\n"                                                                                  \
    "repeats: {seed: [0, 1, 2, 3, 4]}\nconfirm: 3\n"

static void assert_near(double value, double expected)
{
    if (!(fabs(value - expected) <= 1e-9 * fabs(expected)))
        fail_msg("%.17g is not %.17g", value, expected);
}

/* The figures are from numpy.std(ddof=1) and scipy.stats.ttest_1samp of SciPy 1.18. */
TEST(the_spread_and_the_test_agree_with_scipy)
{
    static const struct {
        size_t len;
        double values[7];
        double std;
        double p_value;
    } cases[] = {
        { 2, { .1, .3 }, 0.1414213562373095, 0.2951672353008665 },
        { 3, { 1, 2, 4 }, 1.5275252316519465, 0.11808289631180308 },
        { 4, { .5, -.2, .3, .9 }, 0.45734742446707477, 0.19956064641993598 },
        { 5, { .011, .013, .009, .012, .010 }, 0.0015811388300841897, 9.9689685871835e-05 },
        { 7, { -3, 1, -2, -5, 0, -1, -4 }, 2.160246899469287, 0.04982526278057676 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct sample sample = { 0 };
        for (size_t k = 0; k < cases[i].len; k++)
            sample_add(&sample, cases[i].values[k]);
        assert_near(sample_std(&sample), cases[i].std);
        assert_near(sample_t_test(&sample), cases[i].p_value);
    }
    struct sample many = { 0 };
    for (int i = 0; i < 100; i++)
        sample_add(&many, round(1000 * sin(i)) / 1000 + .1);
    assert_near(sample_t_test(&many), 0.1474627466380074);
}

static void tell(struct trial_table *table, int64_t id, json_t *params, double value)
{
    AUTO_JSON json_t *owned = params;
    AUTO_FREE char *text = json_format(owned);
    trial_table_tell(
        table,
        &(struct task_record){ .id = id, .state = TASK_SUCCEEDED, .params = text, .value = value });
}

/* Runs each trial once and then confirms the best, with scores that are known in advance. */
static struct lead confirm(const struct spec *spec, struct trial_table *table,
                           double (*scores)[SEEDS], int trials)
{
    int64_t id = 0;
    for (int x = 0; x < trials; x++)
        tell(table, ++id, json_pack("{si si}", "x", x, "seed", 0), scores[x][0]);
    for (;;) {
        const struct trial_totals *totals = trial_table_totals(table);
        const struct repeated_trial *next =
            totals->next_due ? totals->next_due : totals->next_final;
        if (!next)
            return lead_find_least_clear(spec, table);
        json_t *params = trial_table_next_params(table, next);
        tell(table, ++id, params, scores[json_get_int(params, "x")][json_get_int(params, "seed")]);
    }
}

TEST(the_lead_is_judged_by_pairs_and_without_the_first_runs)
{
    AUTO(spec_free) struct spec *spec = parse(FILE_TEXT);
    struct {
        double scores[3][SEEDS];
        int64_t rival;
        double p_value;
    } cases[] = {
        /* The seeds differ far more than the trials do. */
        { { { 9, 1.5, 4.8, 7.3, 10.9 }, { 9, 1, 5, 7, 10 }, { 0, 0, 4, 5, 9 } },
          2,
          0.19956064641993598 },
        /* Only its first run is ahead. */
        { { { 99, 1, 2, 3, 4 }, { 1, 2, 2, 3, 4 }, { 0, 0, 1, 1, 2 } }, 2, 1 },
        /* The third has the lowest mean, but is the least certain to be worse. */
        { { { 9, 5, 6, 7, 8 }, { 9, 4.9, 5.9, 6.9, 7.91 }, { 0, 4.5, 6.2, 6.7, 7.1 } },
          3,
          0.19956064641993598 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(trial_table_free) struct trial_table *table = trial_table_new(spec);
        struct lead lead = confirm(spec, table, cases[i].scores, 3);
        assert_int_equal(trial_table_totals(table)->best->number, 1);
        assert_int_equal(lead.pairs, SEEDS - 1);
        assert_int_equal(lead.rival->number, cases[i].rival);
        assert_near(lead.p_value, cases[i].p_value);
    }
}

TEST(a_script_that_ignores_its_seed_proves_no_lead)
{
    AUTO(spec_free) struct spec *spec = parse(FILE_TEXT);
    AUTO(trial_table_free) struct trial_table *table = trial_table_new(spec);
    double scores[][SEEDS] = { { .3, .3, .3, .3, .3 }, { .1, .1, .1, .1, .1 } };
    assert_true(isnan(confirm(spec, table, scores, 2).p_value));
}

/* Returns how often, in 1000 sweeps, a lead is found when two trials are far ahead of the rest and
 * the first is `advantage` standard deviations better than the second. */
static int count_leads(double advantage)
{
    AUTO(spec_free) struct spec *spec = parse(FILE_TEXT);
    struct rng rng = rng_for(0, 0, "noise");
    int leads = 0;
    for (int sweep = 0; sweep < 1000; sweep++) {
        double scores[6][SEEDS];
        for (size_t x = 0; x < ARRAY_LEN(scores); x++)
            for (int seed = 0; seed < SEEDS; seed++)
                scores[x][seed] =
                    50 * (x < 2) + advantage * (x == 0) + 10 * seed + rng_normal(&rng);
        AUTO(trial_table_free) struct trial_table *table = trial_table_new(spec);
        leads += confirm(spec, table, scores, ARRAY_LEN(scores)).p_value < LEAD_SIGNIFICANCE;
    }
    return leads;
}

TEST(noise_passes_for_a_lead_one_time_in_twenty_and_a_clear_lead_is_found)
{
    assert_in_range(count_leads(0), 30, 70);
    assert_in_range(count_leads(5), 950, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_spread_and_the_test_agree_with_scipy),
        cmocka_unit_test(the_lead_is_judged_by_pairs_and_without_the_first_runs),
        cmocka_unit_test(a_script_that_ignores_its_seed_proves_no_lead),
        cmocka_unit_test(noise_passes_for_a_lead_one_time_in_twenty_and_a_clear_lead_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
