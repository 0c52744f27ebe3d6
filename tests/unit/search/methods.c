/* sobol, tpe and bayes with one objective. */
#include "sweep.h"

#include "search/model/rng.h"

static const char *const methods[] = { "sobol", "tpe", "bayes" };

/* NaN fails the trial. */
typedef double loss_fn(const json_t *params);

static struct sweep open_sweep(const char *method, const char *parameters, const char *keys)
{
    AUTO_FREE char *all_keys = xasprintf("metric: {name: loss}\n%s", keys);
    return start_sweep(method, parameters, all_keys, 1);
}

static void tell(struct sweep *sweep, int64_t id, const json_t *params, double loss)
{
    task_source_tell(
        sweep->source,
        &(struct trial){ id, params, isnan(loss) ? TRIAL_FAILED : TRIAL_SCORED, .value = loss });
}

/* Returns the best loss. */
static double run(struct sweep *sweep, loss_fn *loss, int trials)
{
    double best = INFINITY;
    for (int i = 0; i < trials; i++) {
        const json_t *params = ask(sweep);
        tell(sweep, sweep->cursor, params, loss(params));
        best = fmin(best, loss(params));
    }
    return best;
}

static double bowl(const json_t *params)
{
    return pow(json_get_real(params, "x") - 0.3, 2) + pow(json_get_real(params, "y") - 0.8, 2);
}

static double network(const json_t *params)
{
    double y = json_get_real(params, "y");
    return pow(log10(json_get_real(params, "x")) + 3, 2) + fabs(json_get_real(params, "n") - 4) +
           (isnan(y) ? 1 : y);
}

static double bowl_with_a_cliff(const json_t *params)
{
    if (json_get_real(params, "x") > 0.5)
        return NAN;
    return json_get_real(params, "y") < 0.3 ? 1e300 : bowl(params);
}

static double flat(const json_t *params)
{
    (void)params;
    return 1;
}

static double always_failing(const json_t *params)
{
    (void)params;
    return NAN;
}

TEST(the_models_beat_sobol)
{
    static const double bounds[] = { 0.05, 1e-3, 1e-5 };
    for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
        AUTO(sweep_close) struct sweep sweep = open_sweep(methods[i], PLANE, "");
        assert_true(run(&sweep, bowl, 40) < bounds[i]);
    }
}

TEST(bayes_handles_logs_integers_categories_and_conditions)
{
    AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", MIXED, "");
    assert_true(run(&sweep, network, 50) < 0.05);
    for (size_t i = 0; i < json_array_size(sweep.trials); i++) {
        const json_t *params = json_array_get(sweep.trials, i);
        assert_true(json_is_integer(json_object_get(params, "n")));
        assert_int_equal(json_object_get(params, "y") != NULL,
                         *json_get_text(params, "opt") == 's');
    }
}

TEST(bayes_avoids_failures_and_tolerates_outliers)
{
    AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", PLANE, "");
    assert_true(run(&sweep, bowl_with_a_cliff, 50) < 1e-3);
    int failures = 0;
    for (size_t i = 20; i < json_array_size(sweep.trials); i++)
        failures += isnan(bowl_with_a_cliff(json_array_get(sweep.trials, i))) != 0;
    assert_true(failures < 8);
}

TEST(results_that_teach_nothing_still_give_new_trials)
{
    for (size_t i = 0; i < 2 * ARRAY_LEN(methods); i++) {
        AUTO(sweep_close) struct sweep sweep = open_sweep(methods[i / 2], MIXED, "");
        run(&sweep, i % 2 ? flat : always_failing, 25);
        assert_int_equal(json_array_size(sweep.trials), 25);
    }
}

TEST(a_finite_space_is_used_up_without_a_repeat)
{
    const char *space = "x: {values: [0.1, 0.3, 0.5]}, y: {min: 0, max: 4},"
                        "z: {values: [a, b], when: {x: 0.5}}";
    for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
        AUTO(sweep_close) struct sweep sweep = open_sweep(methods[i], space, "");
        assert_int_equal(task_source_remaining(sweep.source, 0), 20);
        run(&sweep, bowl, 20);
        assert_int_equal(task_source_remaining(sweep.source, sweep.cursor), 0);
    }
}

TEST(the_next_trial_keeps_away_from_running_ones)
{
    AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", PLANE, "");
    run(&sweep, bowl, 8);
    const json_t *first = ask(&sweep);
    const json_t *second = ask(&sweep);
    assert_true(hypot(json_get_real(first, "x") - json_get_real(second, "x"),
                      json_get_real(first, "y") - json_get_real(second, "y")) > 0.01);
}

TEST(the_order_of_telling_does_not_change_the_next_trial)
{
    for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
        AUTO(sweep_close) struct sweep sweep = open_sweep(methods[i], MIXED, "");
        AUTO(sweep_close) struct sweep resumed = open_sweep(methods[i], MIXED, "");
        run(&sweep, network, 15);
        for (size_t id = 15; id > 0; id--) {
            const json_t *params = json_array_get(sweep.trials, id - 1);
            tell(&resumed, (int64_t)id, params, network(params));
        }
        resumed.cursor = sweep.cursor;
        assert_true(json_equal(ask(&sweep), ask(&resumed)));
    }
}

TEST(a_warm_start_skips_the_startup_trials)
{
    AUTO(sweep_close) struct sweep earlier = open_sweep("sobol", PLANE, "");
    AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", PLANE, "");
    run(&earlier, bowl, 30);
    for (size_t i = 0; i < 30; i++) {
        const json_t *params = json_array_get(earlier.trials, i);
        tell(&sweep, -1 - (int64_t)i, params, bowl(params));
    }
    assert_true(run(&sweep, bowl, 2) < 1e-3);
}

TEST(try_first_entries_come_first_and_are_completed)
{
    static const char *const all[] = { "grid", "random", "sobol", "tpe", "bayes" };
    for (size_t i = 0; i < ARRAY_LEN(all); i++) {
        AUTO(sweep_close)
        struct sweep sweep = open_sweep(all[i], "x: {min: 1, max: 50}, y: {min: 1, max: 50}",
                                        "try_first: [{x: 7, y: 9}, {x: 3}]");
        AUTO_JSON json_t *first = task_source_next(sweep.source, &sweep.cursor);
        assert_json(first, "{\"x\": 7, \"y\": 9}");
        tell(&sweep, 1, first, 0);
        const json_t *second = ask(&sweep);
        assert_int_equal(json_get_int(second, "x"), 3);
        assert_in_range(json_get_int(second, "y"), 1, 50);
    }
}

TEST(bayes_goes_on_improving_after_hundreds_of_trials)
{
    AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", PLANE, "");
    AUTO(sweep_close) struct sweep spread = open_sweep("sobol", PLANE, "");
    double before = run(&spread, bowl, 400);
    for (size_t i = 0; i < 400; i++) {
        const json_t *params = json_array_get(spread.trials, i);
        tell(&sweep, ++sweep.cursor, params, bowl(params));
    }
    assert_true(run(&sweep, bowl, 6) < before / 100);
}

TEST(with_few_parameters_tpe_closes_in_on_the_best_point)
{
    int close = 0;
    for (int64_t seed = 0; seed < 20; seed++) {
        AUTO(sweep_close)
        struct sweep sweep = start_sweep("tpe", PLANE, "metric: {name: loss}", seed);
        close += run(&sweep, bowl, 100) < 2e-6;
    }
    assert_in_range(close, 12, 20);
}

/* Each optimizer has a rate of its own. The best one needs the most care. */
static double optimizers(const json_t *params)
{
    static const double best_rates[] = { 0.8, 0.55, 0.3, 0.45 };
    static const double penalties[] = { 0.05, 0.08, 0, 0.06 };
    int index = *json_get_text(params, "opt") - 'a';
    double error = json_get_real(params, "x") - best_rates[index];
    return error > 0.2
               ? 2
               : penalties[index] + 4 * error * error + pow(json_get_real(params, "y") - 0.5, 2);
}

TEST(tpe_leaves_a_category_that_it_has_tried_enough)
{
    int found = 0;
    for (int64_t seed = 0; seed < 30; seed++) {
        AUTO(sweep_close)
        struct sweep sweep =
            start_sweep("tpe", PLANE ", opt: {values: [a, b, c, d]}", "metric: {name: loss}", seed);
        found += run(&sweep, optimizers, 100) < 0.05;
    }
    assert_in_range(found, 25, 30);
}

TEST(tpe_returns_to_a_category_that_stays_the_best)
{
    AUTO(sweep_close) struct sweep sweep = open_sweep("tpe", PLANE ", opt: {values: [c, d]}", "");
    run(&sweep, optimizers, 400);
    int worse = 0;
    for (size_t i = 200; i < 400; i++)
        worse += *json_get_text(json_array_get(sweep.trials, i), "opt") == 'd';
    assert_in_range(worse, 1, 100);
}

/* Each pair of sweeps has the same noisy results, but the second has one more in a far corner. */
TEST(with_noise_every_other_suggestion_of_bayes_looks_further_from_the_best)
{
    double distances[2] = { 0 };
    for (int64_t i = 0; i < 12; i++) {
        AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", PLANE, "");
        struct rng rng = rng_for(i / 2, 0, "");
        while (sweep.cursor < 40 + i % 2) {
            bool is_extra = sweep.cursor == 40;
            double spread = sweep.cursor < 10 ? 1 : 0.3;
            double x = is_extra ? 1 : 0.3 + spread * (rng_unit(&rng) - 0.3);
            double y = is_extra ? 0 : 0.8 + spread * (rng_unit(&rng) - 0.8);
            AUTO_JSON json_t *params = json_pack("{sfsf}", "x", x, "y", y);
            tell(&sweep, ++sweep.cursor, params, bowl(params) + 0.03 * rng_normal(&rng));
        }
        distances[i % 2] += sqrt(bowl(ask(&sweep)));
    }
    assert_true(distances[1] > 1.3 * distances[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_models_beat_sobol),
        cmocka_unit_test(bayes_handles_logs_integers_categories_and_conditions),
        cmocka_unit_test(bayes_avoids_failures_and_tolerates_outliers),
        cmocka_unit_test(results_that_teach_nothing_still_give_new_trials),
        cmocka_unit_test(a_finite_space_is_used_up_without_a_repeat),
        cmocka_unit_test(the_next_trial_keeps_away_from_running_ones),
        cmocka_unit_test(the_order_of_telling_does_not_change_the_next_trial),
        cmocka_unit_test(a_warm_start_skips_the_startup_trials),
        cmocka_unit_test(try_first_entries_come_first_and_are_completed),
        cmocka_unit_test(bayes_goes_on_improving_after_hundreds_of_trials),
        cmocka_unit_test(with_few_parameters_tpe_closes_in_on_the_best_point),
        cmocka_unit_test(tpe_leaves_a_category_that_it_has_tried_enough),
        cmocka_unit_test(tpe_returns_to_a_category_that_stays_the_best),
        cmocka_unit_test(with_noise_every_other_suggestion_of_bayes_looks_further_from_the_best),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
