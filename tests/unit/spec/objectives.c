#include "fixture.h"

#include <math.h>

#include "base/text.h"
#include "spec/sweep/standing.h"

#define SWEEP "command: a ${args}\nrun_cap: 9\nparameters: {x: {min: 0.0, max: 1.0}}\n"
#define TWO SWEEP "metrics: [acc, latency_ms]\n"

TEST(objectives_take_their_goals_from_the_file_or_from_their_names)
{
    AUTO(spec_free)
    struct spec *spec = parse(SWEEP "method: custom\nmetric: {summary: last, step: epoch}\n"
                                    "metrics:\n- {name: val_acc, line: val, impute: worst}\n"
                                    "- latency_ms\n- {name: f1, goal: minimize}\n"
                                    "- {name: speed, goal: maximize}\n");
    const struct spec_objective *items = spec->objectives.items;
    assert_int_equal(spec->objectives.len, 4);
    assert_true(items[0].maximize && !items[1].maximize && !items[2].maximize && items[3].maximize);
    assert_string_equal(spec->metric.name, "val_acc");
    assert_string_equal(spec->metric.line, "val");
    assert_true(spec->metric.maximize && spec->metric.use_last);
    assert_int_equal(spec->method, METHOD_BAYES);
    assert_int_equal(spec->warnings.len, 0);
}

TEST(one_entry_of_metrics_is_an_ordinary_metric)
{
    AUTO(spec_free)
    struct spec *spec = parse(SWEEP "metrics: [acc]\nmetric: {target: 0.9}\nearly_terminate: auto");
    assert_true(spec->metric.maximize && spec->metric.has_target);
    assert_false(standing_needs_measures(spec));
}

TEST(a_setting_replaces_the_other_way_of_naming_objectives)
{
    AUTO(spec_free) struct spec *one = parse_with(TWO, "metric.name=f1");
    assert_int_equal(one->objectives.len, 1);
    assert_string_equal(one->objectives.items[0].name, "f1");

    AUTO(spec_free)
    struct spec *two = parse_with(
        SWEEP "metric: {name: f1, goal: maximize, line: val, step: epoch}", "metrics=[loss, size]");
    assert_int_equal(two->objectives.len, 2);
    assert_false(two->metric.maximize || two->metric.line);
    assert_string_equal(two->metric.step, "epoch");
}

TEST(a_parameter_in_require_points_to_constraint)
{
    AUTO(spec_free) struct spec *spec = parse(TWO "require: x < 0.5");
    assert_int_equal(spec->warnings.len, 1);
    assert_contains(spec->warnings.items[0], "x is a parameter");
}

TEST(what_makes_no_sense_is_refused_by_name)
{
    static const struct example examples[] = {
        { TWO "early_terminate: {type: median}", "early_terminate: early stopping ranks trials" },
        { TWO "early_terminate: auto", "early_terminate: early stopping ranks trials" },
        { TWO "metric: {target: 1}", "metric.target: several objectives have no single target" },
        { TWO "metric: {name: acc}", "metric.name: `metrics` names the objectives too" },
        { TWO "metric: {goal: minimize}", "metric.goal: with `metrics`, each objective has" },
        { TWO "repeats: {seed: [1, 2, 3]}\nconfirm: 2", "confirm: tests the lead of one best" },
        { SWEEP "metrics: [{name: a, target: 1}, b]", "several objectives have no single target" },
        { SWEEP "metrics: [{name: a, step: epoch}]", "write it as metric: {step: ...}" },
        { SWEEP "metrics: [{name: a, gaol: maximize}]", "did you mean \"goal\"?" },
        { SWEEP "metrics: [{name: a, goal: max}]", "expected minimize or maximize" },
        { SWEEP "metrics: [{goal: maximize}]", "has no name" },
        { SWEEP "metrics: [a, '']", "is empty" },
        { SWEEP "metrics: [a, b, a]", "a is listed twice" },
        { SWEEP "metrics: [a, b, c, d, e, f, g, h, i]", "over the limit of 8 objectives" },
        { SWEEP "metrics: []", "expected a list of objectives" },
        { SWEEP "metrics: {name: a}", "expected a list of objectives" },
        { SWEEP "metric: {name: a}\nmethod: custom", "custom is not supported" },
        { SWEEP "require: a < 1", "require: says which trials may be the best" },
        { TWO "require: 1 < 2", "require: " },
        { "command: a\nserve: {port: 80}\nmetrics: [a, b]", "a service has no trials to rank" },
        { "command: a\nserve: {port: 80}\nrequire: a < 1", "a service has no trials to rank" },
    };
    assert_all_refused("", examples, ARRAY_LEN(examples));
}

TEST(measures_meet_a_requirement_only_with_finite_values)
{
    static const struct {
        const char *condition;
        const char *measures;
        enum requirement requirement;
        double violation;
        const char *reason;
    } cases[] = {
        { "a < 20", "{\"a\": 12}", REQUIREMENT_MET, -8, NULL },
        { "a < 20", "{\"a\": 20}", REQUIREMENT_MISSED, 0, "a=20" },
        { "a >= 20", "{\"a\": 12.5}", REQUIREMENT_MISSED, 7.5, "a=12.5" },
        { "1 < a < 3", "{\"a\": 5}", REQUIREMENT_MISSED, 2, "a=5" },
        { "a < 1 or b < 1", "{\"a\": 5, \"b\": 3}", REQUIREMENT_MISSED, 2, "a=5, b=3" },
        { "a < 1 or b < 1", "{\"a\": 0}", REQUIREMENT_MET, -1, NULL },
        { "a < 1 and b < 1", "{\"a\": 4}", REQUIREMENT_MISSED, 3, "a=4, b was not reported" },
        { "a == 1", "{\"a\": 2}", REQUIREMENT_MISSED, NAN, "a=2" },
        { "a < 1 and b == 1", "{\"a\": 0, \"b\": 2}", REQUIREMENT_MISSED, NAN, "a=0, b=2" },
        { "1 / a < 1", "{\"a\": 0}", REQUIREMENT_MISSED, NAN, "a=0" },
        { "a < 20", "{}", REQUIREMENT_UNKNOWN, NAN, "a was not reported" },
        { "a is None or a < 20", "{}", REQUIREMENT_MET, NAN, NULL },
        { "a < 20", "{\"a\": null}", REQUIREMENT_MISSED, NAN, "a is not finite" },
        { "not a > 20", "{\"a\": null}", REQUIREMENT_MISSED, NAN, "a is not finite" },
        { "a is None or a < 20", "{\"a\": null}", REQUIREMENT_MISSED, NAN, "a is not finite" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *setting = xasprintf("require=%s", cases[i].condition);
        AUTO(spec_free) struct spec *spec = parse_with(TWO, setting);
        AUTO_JSON json_t *measures = json_loads(cases[i].measures, 0, NULL);
        AUTO_FREE char *reason = standing_explain_miss(spec, measures);
        struct standing standing = standing_of(spec, measures);
        assert_int_equal(standing.requirement, cases[i].requirement);
        assert_true(isnan(cases[i].violation) ? isnan(standing.violation)
                                              : standing.violation == cases[i].violation);
        assert_int_equal(reason != NULL, cases[i].reason != NULL);
        if (reason)
            assert_string_equal(text_after(reason, "misses `require`: "), cases[i].reason);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objectives_take_their_goals_from_the_file_or_from_their_names),
        cmocka_unit_test(one_entry_of_metrics_is_an_ordinary_metric),
        cmocka_unit_test(a_setting_replaces_the_other_way_of_naming_objectives),
        cmocka_unit_test(a_parameter_in_require_points_to_constraint),
        cmocka_unit_test(what_makes_no_sense_is_refused_by_name),
        cmocka_unit_test(measures_meet_a_requirement_only_with_finite_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
