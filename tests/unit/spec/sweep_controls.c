#include "fixture.h"

#include "base/clock.h"

#define UNRANKED                                                                                   \
    "command: a ${args}\nparameters:\n  lr: {min: 0.0, max: 2.0}\n  opt: {values: [sgd, adam]}\n"  \
    "  m: {value: 0.9, when: {opt: sgd}}\n  net: {parameters: {depth: {min: 1, max: 4}}}\n"
#define ENDLESS UNRANKED "metric: {name: loss}\n"
#define SWEEP ENDLESS "run_cap: 9\n"

TEST(every_key_reaches_its_field)
{
    AUTO(spec_free)
    struct spec *spec = parse(
        ENDLESS "method: tpe\nwarm_start: old\nresources: {gpu: 1}\n"
                "budget: {time: 2h, gpu_hours: 0.5, failures: 3}\n"
                "early_terminate: {type: hyperband, max_iter: 27, s: 2, eta: 2.5, strict: false}");
    assert_int_equal(spec->method, METHOD_TPE);
    assert_string_equal(spec->warm_start, "old");
    assert_int_equal(spec->budget.time_ms, 2 * HOUR_MS);
    assert_true(spec->budget.gpu_hours == 0.5 && spec->budget.failures == 3);
    const struct spec_stopping *stopping = &spec->stopping;
    assert_int_equal(stopping->kind, STOPPING_HYPERBAND);
    assert_true(stopping->max_iter == 27 && stopping->brackets == 2 && stopping->eta == 2.5);
    assert_false(stopping->strict);
    assert_int_equal(spec->warnings.len, 0);

    AUTO(spec_free) struct spec *median = parse(SWEEP "early_terminate: {type: median}");
    assert_int_equal(median->stopping.kind, STOPPING_MEDIAN);
    assert_int_equal(median->stopping.min_trials, 3);
}

TEST(auto_may_stand_alone_and_takes_a_parameter_as_its_length)
{
    AUTO(spec_free) struct spec *alone = parse(SWEEP "early_terminate: auto");
    AUTO(spec_free)
    struct spec *added =
        parse_with(SWEEP "early_terminate: auto", "early_terminate.max_iter=${net.depth}");
    AUTO(spec_free)
    struct spec *replaced =
        parse_with(SWEEP "early_terminate: {type: hyperband, min_iter: 2}", "early_terminate=auto");
    assert_int_equal(alone->stopping.kind, STOPPING_AUTO);
    assert_int_equal(added->stopping.kind, STOPPING_AUTO);
    assert_string_equal(added->stopping.max_iter_parameter, "net.depth");
    assert_true(replaced->stopping.kind == STOPPING_AUTO && replaced->stopping.min_iter == 0);
}

TEST(settings_to_try_first_take_the_shape_and_types_of_a_draw)
{
    AUTO(spec_free)
    struct spec *spec =
        parse(SWEEP "try_first: [{lr: 1, net.depth: 2.0}, {net: {depth: 3}, m: 0.9, opt: sgd}]");
    assert_json(spec->try_first, "[{\"lr\": 1.0, \"net\": {\"depth\": 2}}, "
                                 "{\"net\": {\"depth\": 3}, \"m\": 0.9, \"opt\": \"sgd\"}]");
}

TEST(a_setting_may_rule_out_one_to_try_first)
{
    AUTO(spec_free)
    struct spec *spec =
        parse_with(SWEEP "try_first: [{lr: 1.5}, {lr: 0.5}]", "parameters.lr.max=1");
    assert_json(spec->try_first, "[{\"lr\": 0.5}]");
    assert_contains(spec->warnings.items[0], "try_first[0]: is skipped");
}

TEST(bad_sweep_controls_are_refused)
{
    const struct example examples[] = {
        { "try_first: {lr: 1}", "such as [{lr: 0.01}]" },
        { "try_first: [{rl: 1}]", "try_first[0].rl: unknown parameter" },
        { "try_first: [{lr: 3}]", "3 is outside the parameter's range" },
        { "try_first: [{net: 3}]", "expected a map" },
        { "try_first: [{opt: adam, m: 0.9}]", "gives m, whose `when` does not hold" },
        { "try_first: [{m: 0.9}]", "give opt a value" },
        { "early_terminate: {min_iter: 3}", "has no type" },
        { "early_terminate: {type: hyperband, max_iter: 9}", "add min_iter, or both" },
        { "early_terminate: {type: hyperband, max_iter: 2, s: 1}", "leaves no rung" },
        { "early_terminate: {type: hyperband, min_iter: 1, eta: 1}", "above 1" },
        { "early_terminate: atuo", "auto" },
        { "early_terminate: {type: auto, max_iter: '${epochs}'}", "unknown parameter" },
        { "early_terminate: {type: auto, max_iter: '${opt}'}", "opt is not always a number" },
        { "early_terminate: {type: auto, max_iter: '${lr}0'}", "one parameter such as" },
        { "early_terminate: {type: hyperband, max_iter: '${lr}', s: 1}", "only with `type: auto`" },
        { "budget: {gpu_hours: 1}", "set resources.gpu" },
    };
    assert_all_refused(SWEEP, examples, ARRAY_LEN(examples));
}

TEST(learning_and_judging_need_a_sweep_with_a_metric)
{
    const struct example unranked[] = {
        { "method: bayes", "add metric.name" },
        { "method: tpe", "add metric.name" },
        { "warm_start: old", "add metric.name" },
        { "early_terminate: {type: median}", "add metric.name" },
    };
    assert_all_refused(UNRANKED, unranked, ARRAY_LEN(unranked));
    const struct example job[] = {
        { "warm_start: old", "this run is a job" },
        { "try_first: [{a: 1}]", "add `parameters`" },
        { "items: {list: [a]}\nearly_terminate: {type: median}", "this run is a queue" },
        { "budget: {time: 1h}", "only a sweep has one" },
    };
    assert_all_refused("command: a\n", job, ARRAY_LEN(job));
}

TEST(a_profiles_budget_applies_where_it_can)
{
    const struct spec_profile profile = KUBE("budget: {time: 1h, gpu_hours: 2}");
    AUTO(spec_free) struct spec *job = parse_on(profile, "command: a", NULL);
    AUTO(spec_free) struct spec *sweep = parse_on(profile, SWEEP, NULL);
    assert_int_equal(job->budget.time_ms, 0);
    assert_true(sweep->budget.time_ms == HOUR_MS && sweep->budget.gpu_hours == 0);
}

TEST(of_two_ways_to_place_rungs_one_is_kept)
{
    const struct {
        const char *setting;
        int64_t min_iter, max_iter, brackets;
    } cases[] = {
        { "early_terminate={type: hyperband, min_iter: 2, max_iter: 27, s: 2}", 0, 27, 2 },
        { "early_terminate={type: hyperband, min_iter: 2, max_iter: 27}", 2, 0, 0 },
        { "early_terminate={type: hyperband, min_iter: 2, s: 2}", 2, 0, 0 },
        { "early_terminate={type: median, min_iter: 2, s: 2}", 2, 0, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse_with(SWEEP, cases[i].setting);
        assert_int_equal(spec->stopping.min_iter, cases[i].min_iter);
        assert_int_equal(spec->stopping.max_iter, cases[i].max_iter);
        assert_int_equal(spec->stopping.brackets, cases[i].brackets);
        assert_int_equal(spec->warnings.len, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_reaches_its_field),
        cmocka_unit_test(auto_may_stand_alone_and_takes_a_parameter_as_its_length),
        cmocka_unit_test(settings_to_try_first_take_the_shape_and_types_of_a_draw),
        cmocka_unit_test(a_setting_may_rule_out_one_to_try_first),
        cmocka_unit_test(bad_sweep_controls_are_refused),
        cmocka_unit_test(learning_and_judging_need_a_sweep_with_a_metric),
        cmocka_unit_test(a_profiles_budget_applies_where_it_can),
        cmocka_unit_test(of_two_ways_to_place_rungs_one_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
