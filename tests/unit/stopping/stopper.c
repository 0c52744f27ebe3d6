#include "../unit.h"

#include <inttypes.h>
#include <math.h>

#include "stopping/rungs.h"
#include "stopping/stopper.h"

#define HYPERBAND(...)                                                                             \
    ((struct spec_stopping){ .kind = STOPPING_HYPERBAND, .eta = 3, .strict = true, __VA_ARGS__ })
#define MEDIAN(...) ((struct spec_stopping){ .kind = STOPPING_MEDIAN, __VA_ARGS__ })

static bool should_stop(struct stopper *stopper, int64_t task, struct buf *reason)
{
    return stopper_judge(stopper, task, &(struct outlook){ 0 }, reason) == VERDICT_STOP;
}

struct sweep {
    struct spec spec;
    struct stopper *stopper;
    struct curve curves[32];
    struct buf reason;
};

static void sweep_free(struct sweep *sweep)
{
    stopper_free(sweep->stopper);
    for (size_t i = 0; i < ARRAY_LEN(sweep->curves); i++)
        curve_free(&sweep->curves[i]);
    buf_free(&sweep->reason);
}
DEFINE_AUTO_STRUCT(struct sweep, sweep_free)

#define SWEEP(rule)                                                                                \
    AUTO(sweep_free)                                                                               \
    struct sweep sweep = { .spec = { .metric = { .name = "loss", .step = "epoch" },                \
                                     .stopping = (rule) } };                                       \
    sweep.stopper = stopper_new(&sweep.spec)

#define assert_reason(expected) assert_string_equal(buf_str(&sweep.reason), expected)

static void cut(struct curve *curve, double step)
{
    while (curve_last(curve).step > step)
        curve->len--;
}

static bool report(struct sweep *sweep, int64_t task, double step, double value)
{
    buf_free(&sweep->reason);
    struct curve *curve = &sweep->curves[task];
    cut(curve, step - 0.5);
    PUSH(curve->points, curve->len, ((struct point){ step, value }));
    stopper_update(sweep->stopper, task, curve, false);
    bool stops = should_stop(sweep->stopper, task, &sweep->reason);
    assert_int_equal(stops, sweep->reason.len > 0);
    return stops;
}

/* Reports one value at each step from `first` to `last`. Returns where it was stopped, or -1. */
static int run(struct sweep *sweep, int64_t task, int first, int last, double value)
{
    for (int step = first; step <= last; step++)
        if (report(sweep, task, step, value))
            return step;
    return -1;
}

static void assert_rungs(struct spec_stopping rule, size_t most, const char *expected)
{
    AUTO(buf_free) struct buf text = { 0 };
    struct rungs rungs = rungs_of(&rule);
    for (size_t i = 0; i < MIN(rungs.len, most); i++)
        buf_addf(&text, "%s%" PRId64, i ? " " : "", rungs.at[i]);
    assert_string_equal(buf_str(&text), expected);
}

TEST(rungs_are_where_wandb_puts_them)
{
    struct spec_stopping fine = { .kind = STOPPING_HYPERBAND, .eta = 1.5, .min_iter = 1 };
    assert_rungs(HYPERBAND(.min_iter = 3), 4, "3 9 27 81");
    assert_rungs(HYPERBAND(.min_iter = 2, .brackets = 2), 4, "2 6 18 54");
    assert_rungs(HYPERBAND(.max_iter = 27, .brackets = 2), RUNGS_MAX, "3 9");
    assert_rungs(HYPERBAND(.min_iter = 5, .max_iter = 100, .brackets = 999), 9, "1 3 11 33");
    assert_rungs(HYPERBAND(.max_iter = 2, .brackets = 2), RUNGS_MAX, "");
    assert_rungs(HYPERBAND(.min_iter = INT64_MAX), RUNGS_MAX, "");
    assert_rungs(fine, 6, "1 2 3 5 7 11");
    assert_rungs(MEDIAN(.min_iter = 4), 6, "4 5 6 7 9 12");
    assert_rungs((struct spec_stopping){ 0 }, RUNGS_MAX, "");
}

TEST(without_a_rule_there_is_no_stopper)
{
    assert_null(stopper_new(&(struct spec){ 0 }));
}

TEST(hyperband_lets_the_best_third_through)
{
    SWEEP(HYPERBAND(.min_iter = 3));
    assert_int_equal(run(&sweep, 1, 1, 10, 0.1), -1);
    assert_int_equal(run(&sweep, 2, 1, 10, 0.9), 3);
    assert_reason("at epoch 3, its loss of 0.9 was not the best of 2");
    assert_int_equal(run(&sweep, 3, 1, 10, 0.5), 9);
    assert_int_equal(run(&sweep, 4, 1, 10, 0.51), 3);
    assert_reason("at epoch 3, its loss of 0.51 was not among the best 2 of 4");
    assert_int_equal(run(&sweep, 5, 1, 10, 0.05), -1);
}

TEST(it_follows_the_goal_and_counts_reports_without_a_step)
{
    SWEEP(HYPERBAND(.min_iter = 1));
    sweep.spec.metric = (struct spec_metric){ .name = "acc", .maximize = true };
    assert_false(report(&sweep, 1, 1, 0.8));
    assert_true(report(&sweep, 2, 1, 0.7));
    assert_reason("at report 1, its acc of 0.7 was not the best of 2");
    assert_false(report(&sweep, 3, 1, 0.9));
}

TEST(a_trial_that_came_first_is_stopped_once_better_ones_arrive)
{
    SWEEP(HYPERBAND(.min_iter = 3));
    assert_int_equal(run(&sweep, 2, 1, 4, 0.9), -1);
    assert_int_equal(run(&sweep, 1, 1, 3, 0.1), -1);
    assert_true(report(&sweep, 2, 5, 0.8));
    assert_contains(buf_str(&sweep.reason), "at epoch 3, its loss of 0.9");
}

TEST(the_leader_is_never_stopped)
{
    SWEEP(HYPERBAND(.min_iter = 3));
    assert_int_equal(run(&sweep, 1, 1, 4, 0.9), -1);
    assert_int_equal(run(&sweep, 2, 1, 3, 0.1), -1);
    assert_false(report(&sweep, 1, 5, 0.05));
}

TEST(a_rule_that_is_not_strict_takes_the_best_so_far)
{
    for (int strict = 0; strict < 2; strict++) {
        SWEEP(HYPERBAND(.min_iter = 2));
        sweep.spec.stopping.strict = strict;
        assert_int_equal(run(&sweep, 1, 1, 2, 0.5), -1);
        assert_false(report(&sweep, 1, 3, 0.1));
        assert_false(report(&sweep, 2, 1, 0.4));
        assert_int_equal(report(&sweep, 2, 2, 0.6), strict);
        assert_int_equal(run(&sweep, 3, 1, 2, 0.7), 2);
        assert_contains(buf_str(&sweep.reason), strict ? "its loss of" : "its best loss of");
    }
}

TEST(ties_go_on)
{
    SWEEP(HYPERBAND(.min_iter = 1));
    for (int64_t task = 1; task < 10; task++)
        assert_int_equal(run(&sweep, task, 1, 10, 0.5), -1);
}

TEST(what_is_not_finite_is_worst)
{
    SWEEP(HYPERBAND(.min_iter = 1));
    assert_false(report(&sweep, 1, 1, NAN));
    assert_false(report(&sweep, 2, 1, 1e300));
    assert_false(report(&sweep, 3, 1, 5));
    assert_true(report(&sweep, 4, 1, -INFINITY));
    assert_reason("at epoch 1, its loss was not a finite number");
    assert_true(report(&sweep, 1, 2, NAN));
}

TEST(a_rung_is_the_step_as_printed)
{
    SWEEP(HYPERBAND(.min_iter = 1));
    assert_int_equal(run(&sweep, 1, 0, 5, 0.1), -1);
    assert_int_equal(run(&sweep, 2, 0, 5, 0.9), 1);
}

TEST(a_step_that_skips_a_rung_stands_for_it)
{
    SWEEP(HYPERBAND(.min_iter = 100));
    assert_false(report(&sweep, 1, 128, 0.1));
    assert_false(report(&sweep, 2, 64, 0.9));
    assert_true(report(&sweep, 2, 192, 0.8));
    assert_reason("at epoch 100, its loss of 0.8 was not the best of 2");
}

TEST(repeats_after_a_resume_count_once)
{
    SWEEP(HYPERBAND(.min_iter = 3));
    for (int attempt = 0; attempt < 5; attempt++) {
        cut(&sweep.curves[1], attempt % 2 ? 0 : 2);
        assert_int_equal(run(&sweep, 1, 2, 4, 0.1 + attempt), -1);
    }
    assert_int_equal(run(&sweep, 2, 1, 3, 9), 3);
    assert_reason("at epoch 3, its loss of 9 was not the best of 2");
    cut(&sweep.curves[1], 2);
    stopper_update(sweep.stopper, 1, &sweep.curves[1], false);
    assert_false(report(&sweep, 2, 4, 9));
}

TEST(a_step_with_many_reports_is_judged_by_its_last)
{
    SWEEP(HYPERBAND(.min_iter = 3));
    const double starts[] = { 0, 1, 0.1 };
    for (int64_t task = 1; task <= 2; task++)
        for (int report_number = 0; report_number < 40; report_number++) {
            int epoch = 1 + report_number / 10;
            assert_false(report(&sweep, task, epoch, starts[task] + 50 - report_number));
        }
    assert_int_equal(run(&sweep, 3, 1, 9, 99), 4);
}

TEST(downsampling_and_a_restart_change_no_decision)
{
    const struct spec_stopping rules[] = { HYPERBAND(.min_iter = 729), MEDIAN(.min_iter = 729) };
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        SWEEP(rules[i]);
        AUTO(buf_free) struct buf saved = { 0 };
        for (int step = 1; step <= 1000; step++) {
            struct point last_two[] = { { step - 1, step - 1 }, { step, step } };
            stopper_update(sweep.stopper, 1,
                           &(struct curve){ last_two + (step == 1), 1 + (step > 1) }, true);
            stopper_save(sweep.stopper, 1, &saved);
            stopper_free(sweep.stopper);
            sweep.stopper = stopper_new(&sweep.spec);
            stopper_restore(sweep.stopper, 1, &saved);
        }
        assert_int_equal(run(&sweep, 2, 1, 1000, 730), 729);
        assert_contains(buf_str(&sweep.reason), i == 0 ? "not the best of 2" : "worse than 365,");
    }
}

TEST(a_trial_is_not_stopped_where_trials_end)
{
    SWEEP(HYPERBAND(.min_iter = 3));
    assert_int_equal(run(&sweep, 1, 1, 3, 1), -1);
    assert_int_equal(run(&sweep, 2, 1, 3, 2), 3);
    stopper_set_state(sweep.stopper, 1, STOPPER_FINISHED);
    assert_int_equal(run(&sweep, 3, 1, 9, 3), 4);
}

TEST(the_median_rule_waits_for_enough_others)
{
    SWEEP(MEDIAN(.min_iter = 2, .min_trials = 3));
    for (int64_t task = 1; task <= 3; task++)
        assert_int_equal(run(&sweep, task, 1, 9, (double)task), -1);
    assert_int_equal(run(&sweep, 4, 1, 9, 2.5), 2);
    assert_reason("at epoch 2, its best loss of 2.5 was worse than 2, the median of 3 others");
    assert_int_equal(run(&sweep, 5, 1, 9, 2.2), 3);
    assert_int_equal(run(&sweep, 6, 1, 9, 2), -1);
}

TEST(the_median_is_of_the_others_means)
{
    SWEEP(MEDIAN(.min_iter = 3, .min_trials = 1));
    assert_false(report(&sweep, 1, 1, 5));
    assert_false(report(&sweep, 1, 2, NAN));
    assert_false(report(&sweep, 1, 3, 1));
    assert_int_equal(run(&sweep, 2, 1, 3, 3.5), 3);
    assert_contains(buf_str(&sweep.reason), "worse than 3, the median of 1 other");
}

TEST(a_new_stopper_that_is_told_the_curves_decides_the_same)
{
    const struct spec_stopping rules[] = { HYPERBAND(.min_iter = 1), MEDIAN(.min_trials = 3) };
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        SWEEP(rules[i]);
        unsigned short random[3] = { 1, 2, 3 };
        int stops = 0;
        for (int turn = 0; turn < 1000; turn++) {
            int64_t task = nrand48(random) % (int64_t)ARRAY_LEN(sweep.curves);
            struct curve *curve = &sweep.curves[task];
            if (erand48(random) < 0.1)
                cut(curve, (double)curve->len / 2);
            stops += report(&sweep, task, (double)curve->len + 1, (double)task + erand48(random));

            AUTO(stopper_free) struct stopper *heir = stopper_new(&sweep.spec);
            AUTO(buf_free) struct buf reason = { 0 };
            for (int64_t other = ARRAY_LEN(sweep.curves) - 1; other >= 0; other--)
                stopper_update(heir, other, &sweep.curves[other], false);
            should_stop(heir, task, &reason);
            assert_reason(buf_str(&reason));
        }
        assert_in_range(stops, 200, 900);
    }
}

TEST(of_ten_thousand_trials_a_third_pass_each_rung)
{
    SWEEP(HYPERBAND(.min_iter = 1));
    unsigned short random[3] = { 1, 2, 3 };
    int reports = 0;
    for (int64_t task = 1; task <= 10000; task++) {
        AUTO(buf_free) struct buf reason = { 0 };
        struct curve curve = { 0 };
        double value = erand48(random);
        do {
            struct point point = { (double)curve.len + 1, value };
            PUSH(curve.points, curve.len, point);
            stopper_update(sweep.stopper, task, &curve, false);
            reports++;
        } while (curve.len < 27 && !should_stop(sweep.stopper, task, &reason));
        curve_free(&curve);
    }
    assert_in_range(reports, 28000, 32000); /* 10,000 times 1 + 2/3 + 6/9 + 18/27 */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rungs_are_where_wandb_puts_them),
        cmocka_unit_test(without_a_rule_there_is_no_stopper),
        cmocka_unit_test(hyperband_lets_the_best_third_through),
        cmocka_unit_test(it_follows_the_goal_and_counts_reports_without_a_step),
        cmocka_unit_test(a_trial_that_came_first_is_stopped_once_better_ones_arrive),
        cmocka_unit_test(the_leader_is_never_stopped),
        cmocka_unit_test(a_rule_that_is_not_strict_takes_the_best_so_far),
        cmocka_unit_test(ties_go_on),
        cmocka_unit_test(what_is_not_finite_is_worst),
        cmocka_unit_test(a_rung_is_the_step_as_printed),
        cmocka_unit_test(a_step_that_skips_a_rung_stands_for_it),
        cmocka_unit_test(repeats_after_a_resume_count_once),
        cmocka_unit_test(a_step_with_many_reports_is_judged_by_its_last),
        cmocka_unit_test(downsampling_and_a_restart_change_no_decision),
        cmocka_unit_test(a_trial_is_not_stopped_where_trials_end),
        cmocka_unit_test(the_median_rule_waits_for_enough_others),
        cmocka_unit_test(the_median_is_of_the_others_means),
        cmocka_unit_test(a_new_stopper_that_is_told_the_curves_decides_the_same),
        cmocka_unit_test(of_ten_thousand_trials_a_third_pass_each_rung),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
