/* tpe and bayes with several objectives, and under `require`. */
#include "sweep.h"

#include "base/buf.h"
#include "search/model/study_data.h"

#define TWO_GOALS "metrics: [{name: cost, goal: minimize}, {name: acc, goal: maximize}]"
#define WITH_A_BOUND "metric: {name: loss}\nrequire: size < 1"
#define PARTS 5

static const char *const models[] = { "tpe", "bayes" };

/* Fills in the state and the results of a trial that has its parameters. */
typedef void result_fn(struct trial *trial, double *values);

static void finish(struct sweep *sweep, size_t index, result_fn *result)
{
    double values[SPEC_MAX_OBJECTIVES] = { 0 };
    struct trial trial = { (int64_t)index + 1, json_array_get(sweep->trials, index), TRIAL_SCORED,
                           .values = sweep->spec->objectives.len > 1 ? values : NULL };
    result(&trial, values);
    trial.value = values[0];
    task_source_tell(sweep->source, &trial);
}

static void run(struct sweep *sweep, result_fn *result, size_t trials, size_t at_once)
{
    size_t first = json_array_size(sweep->trials);
    for (size_t i = 0; i < trials + at_once - 1; i++) {
        if (i < trials)
            ask(sweep);
        if (i + 1 >= at_once)
            finish(sweep, first + i + 1 - at_once, result);
    }
}

/* Each x is a trade-off, and is on the front where this is 0. Only sgd has a y. */
static double waste(const json_t *params)
{
    double y = json_get_real(params, "y");
    return isnan(y) ? 1 : 4 * pow(y - 0.7, 2);
}

static void trade_off(struct trial *trial, double *values)
{
    double x = json_get_real(trial->params, "x");
    values[0] = 1e6 * (x + waste(trial->params));
    values[1] = sqrt(x) - waste(trial->params);
    if (json_get_real(trial->params, "y") < 0.25) {
        trial->state = TRIAL_FAILED;
        trial->values = NULL;
        values[0] = NAN;
    }
}

/* Checks that two in five of the trials from `first` on are near the front, where even sampling
 * puts one in nine, and that they are spread along it. */
static void assert_along_the_front(const struct sweep *sweep, size_t first)
{
    bool is_reached[PARTS + 1] = { false };
    size_t near = 0;
    for (size_t i = first; i < json_array_size(sweep->trials); i++) {
        const json_t *params = json_array_get(sweep->trials, i);
        if (waste(params) < 0.05) {
            near++;
            is_reached[(int)(json_get_real(params, "x") * PARTS)] = true;
        }
    }
    assert_in_range(5 * near, 2 * (json_array_size(sweep->trials) - first), SIZE_MAX);
    for (size_t part = 0; part < PARTS; part++)
        assert_true(is_reached[part]);
}

#define CONDITIONAL                                                                                \
    "x: {min: 0.0, max: 1.0}, opt: {values: [sgd, adam]}, y: {min: 0.0, max: 1.0, when: {opt: "    \
    "sgd}}"

TEST(the_whole_front_is_found_among_categories_conditions_failures_and_running_trials)
{
    static const size_t trials[] = { 120, 44 };
    for (size_t i = 0; i < ARRAY_LEN(models); i++) {
        AUTO(sweep_close) struct sweep sweep = start_sweep(models[i], CONDITIONAL, TWO_GOALS, 1);
        run(&sweep, trade_off, trials[i], 4);
        assert_along_the_front(&sweep, trials[i] / 2);
    }
}

TEST(bayes_keeps_to_the_front_after_hundreds_of_trials)
{
    AUTO(sweep_close) struct sweep spread = start_sweep("sobol", CONDITIONAL, TWO_GOALS, 1);
    AUTO(sweep_close) struct sweep sweep = start_sweep("bayes", CONDITIONAL, TWO_GOALS, 1);
    run(&spread, trade_off, 400, 1);
    json_array_extend(sweep.trials, spread.trials);
    while (sweep.cursor < 400)
        finish(&sweep, (size_t)sweep.cursor++, trade_off);
    run(&sweep, trade_off, 80, 1);
    assert_along_the_front(&sweep, 400);
}

TEST(the_order_of_telling_does_not_change_the_next_trial)
{
    for (size_t i = 0; i < ARRAY_LEN(models); i++) {
        AUTO(sweep_close) struct sweep sweep = start_sweep(models[i], CONDITIONAL, TWO_GOALS, 1);
        AUTO(sweep_close) struct sweep resumed = start_sweep(models[i], CONDITIONAL, TWO_GOALS, 1);
        run(&sweep, trade_off, 15, 1);
        json_array_extend(resumed.trials, sweep.trials);
        for (size_t index = 15; index-- > 0;)
            finish(&resumed, index, trade_off);
        resumed.cursor = sweep.cursor;
        assert_true(json_equal(ask(&sweep), ask(&resumed)));
    }
}

TEST(a_front_shows_its_floors_and_how_long_it_has_stalled)
{
    static const struct {
        double losses[5][2];
        size_t stalled;
        bool has_floor; /* in the first objective */
    } cases[] = {
        { { { 5, 1 }, { 4, 2 }, { 3, 3 }, { 2, 4 }, { 1, 5 } }, 0, false },
        { { { 5, 1 }, { 1, 5 }, { 1, 5 }, { 1, 5 }, { 1, 6 } }, 3, false },
        { { { 5, 1 }, { 1, 5 }, { 1, 6 }, { 1, 4 }, { 6, 1 } }, 1, true },
        { { { 1, 1 }, { 2, 2 }, { 2, 3 }, { 2, 4 }, { 2, 5 } }, 3, false },
        { { { 1, 1 }, { 0, 2 }, { 1e-17, 3 }, { 2e-17, 4 }, { 2, 0 } }, 0, true },
    };
    for (size_t c = 0; c < ARRAY_LEN(cases); c++) {
        struct observation observations[6] = { [5] = { .kind = OBSERVATION_NO_RESULT } };
        for (size_t i = 0; i < 5; i++)
            observations[i] = (struct observation){ .kind = OBSERVATION_SCORED,
                                                    .loss = cases[c].losses[i][0],
                                                    .other_losses = &cases[c].losses[i][1] };
        struct study study = { .observations = observations, .len = 6, .other_objectives = 1 };
        assert_int_equal(study_count_stalled(&study, 3), cases[c].stalled);
        assert_int_equal(study_has_floor(&study, 0), cases[c].has_floor);
        assert_false(study_has_floor(&study, 1));
    }
}

/* The front is a quarter of a circle. At each end of x, one objective is 0 whatever y is. */
static void arc(struct trial *trial, double *values)
{
    double angle = json_get_real(trial->params, "x") * M_PI / 2;
    double radius = 1 + waste(trial->params);
    values[0] = radius * cos(angle);
    values[1] = -radius * sin(angle);
}

TEST(bayes_spends_few_trials_on_an_objective_that_cannot_fall_further)
{
    AUTO(sweep_close)
    struct sweep sweep = start_sweep("bayes", PLANE ", z: {min: 0.0, max: 1.0}", TWO_GOALS, 1);
    run(&sweep, arc, 60, 1);
    int at_an_end = 0;
    for (size_t index = 30; index < 60; index++)
        at_an_end += fabs(json_get_real(json_array_get(sweep.trials, index), "x") - 0.5) == 0.5;
    assert_in_range(at_an_end, 0, 8);
}

/* All of them want y at 0.7, but for one that never changes and one that is huge. */
static void eight_goals(struct trial *trial, double *values)
{
    for (size_t j = 1; j < 8; j++)
        values[j] =
            pow(json_get_real(trial->params, "x") - (double)j / 8, 2) + waste(trial->params);
    values[7] *= 1e307;
}

TEST(eight_objectives_may_include_a_constant_and_a_huge_one)
{
    AUTO(buf_free) struct buf keys = { 0 };
    buf_addf(&keys, "metrics:\n");
    for (int j = 0; j < 8; j++)
        buf_addf(&keys, "- {name: loss%d, goal: minimize}\n", j);
    for (size_t i = 0; i < ARRAY_LEN(models); i++) {
        AUTO(sweep_close) struct sweep sweep = start_sweep(models[i], PLANE, keys.data, 1);
        run(&sweep, eight_goals, 30, 2);
        int near = 0;
        for (size_t index = 15; index < 30; index++)
            near += waste(json_array_get(sweep.trials, index)) < 0.1;
        assert_in_range(near, 9, 15);
    }
}

/* The loss is least far from the small disc in which the bound is met. */
static void bounded(struct trial *trial, double *values)
{
    double x = json_get_real(trial->params, "x");
    double y = json_get_real(trial->params, "y");
    values[0] = 1 - x;
    trial->violation = hypot(x - 0.2, y - 0.3) - 0.08;
    trial->misses_require = trial->violation >= 0;
}

/* Only whether the bound is met is known. */
static void bounded_without_a_distance(struct trial *trial, double *values)
{
    double x = json_get_real(trial->params, "x");
    values[0] = 1 - x + pow(json_get_real(trial->params, "y") - 0.5, 2);
    trial->violation = NAN;
    trial->misses_require = x > 0.28;
}

TEST(the_search_ends_at_the_best_trial_that_meets_require)
{
    static result_fn *const results[] = { bounded, bounded_without_a_distance };
    static const size_t trials[] = { 80, 35 };
    for (size_t i = 0; i < 2 * ARRAY_LEN(models); i++) {
        AUTO(sweep_close) struct sweep sweep = start_sweep(models[i / 2], PLANE, WITH_A_BOUND, 1);
        run(&sweep, results[i % 2], trials[i / 2], 1);
        double best = INFINITY;
        int far_outside = 0;
        for (size_t index = 0; index < trials[i / 2]; index++) {
            struct trial trial = { .params = json_array_get(sweep.trials, index) };
            double loss;
            results[i % 2](&trial, &loss);
            best = trial.misses_require ? best : fmin(best, loss);
            far_outside += index >= 15 && json_get_real(trial.params, "x") > 0.6;
        }
        assert_float_equal(best, 0.72, 0.015);
        assert_in_range(far_outside, 0, trials[i / 2] / 5);
    }
}

static void never_within_the_bound(struct trial *trial, double *values)
{
    values[0] = json_get_real(trial->params, "x");
    trial->violation = NAN;
    trial->misses_require = true;
}

TEST(until_anything_is_known_of_require_trials_are_spread_evenly)
{
    for (size_t i = 0; i < ARRAY_LEN(models); i++) {
        AUTO(sweep_close) struct sweep sweep = start_sweep(models[i], PLANE, WITH_A_BOUND, 1);
        run(&sweep, never_within_the_bound, 32, 1);
        int above = 0;
        for (size_t index = 0; index < 32; index++)
            above += json_get_real(json_array_get(sweep.trials, index), "x") > 0.5;
        assert_in_range(above, 12, 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            the_whole_front_is_found_among_categories_conditions_failures_and_running_trials),
        cmocka_unit_test(bayes_keeps_to_the_front_after_hundreds_of_trials),
        cmocka_unit_test(the_order_of_telling_does_not_change_the_next_trial),
        cmocka_unit_test(a_front_shows_its_floors_and_how_long_it_has_stalled),
        cmocka_unit_test(bayes_spends_few_trials_on_an_objective_that_cannot_fall_further),
        cmocka_unit_test(eight_objectives_may_include_a_constant_and_a_huge_one),
        cmocka_unit_test(the_search_ends_at_the_best_trial_that_meets_require),
        cmocka_unit_test(until_anything_is_known_of_require_trials_are_spread_evenly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
