#include "fixture.h"

#include "spec/sweep/repeats.h"

#define JOB "command: a ${args}\n"
#define UNRANKED JOB "parameters: {lr: {values: [1, 2]}}\n"
#define SWEEP UNRANKED "metric: {name: loss}\n"
#define SEEDS "repeats: {seed: [0, 1, 2]}\n"

TEST(the_repeats_are_the_product_of_the_lists)
{
    AUTO(spec_free)
    struct spec *spec = parse(SWEEP "repeats: {seed: [7, 8], data.fold: [a, b, c]}");
    assert_int_equal(spec->repeats.count, 6);
    assert_int_equal(spec->searched.len, 1);
    for (int64_t i = 0; i < spec->repeats.count; i++) {
        AUTO_JSON json_t *params = json_pack("{si}", "lr", 1);
        repeats_put(spec, i, params);
        if (i == 4)
            assert_json(params, "{\"lr\": 1, \"seed\": 8, \"data.fold\": \"b\"}");
        assert_true(space_allows(&spec->space, params));
        assert_int_equal(repeats_index(spec, params), i);
        repeats_remove(spec, params);
        assert_json(params, "{\"lr\": 1}");
    }
}

TEST(a_task_of_an_earlier_revision_may_be_no_repeat)
{
    AUTO(spec_free) struct spec *spec = parse(SWEEP "repeats: {seed: [7, 8], fold: [0, 1]}");
    AUTO_JSON json_t *params = json_pack("{si}", "lr", 1);
    assert_int_equal(repeats_index(spec, params), REPEAT_NONE);
    json_object_set_new(params, "fold", json_integer(1));
    assert_int_equal(repeats_index(spec, params), REPEAT_DROPPED);
    json_object_set_new(params, "seed", json_integer(9));
    assert_int_equal(repeats_index(spec, params), REPEAT_DROPPED);
}

TEST(a_job_with_repeats_is_a_sweep_of_one_trial)
{
    AUTO(spec_free) struct spec *spec = parse("command: a ${seed}\n" SEEDS);
    assert_int_equal(spec->kind, SPEC_SWEEP);
    assert_int_equal(spec->searched.len, 0);
    assert_int_equal(spec->warnings.len, 0);
}

TEST(a_setting_adds_replaces_or_removes_a_name)
{
    static const struct {
        const char *setting;
        int64_t count;
    } cases[] = { { "repeats.seed=[4, 5]", 2 },
                  { "repeats.data.fold=[0, 1]", 6 },
                  { "repeats={fold: [0, 1], seed: null}", 2 },
                  { "repeats=null", 0 } };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse_with(SWEEP SEEDS, cases[i].setting);
        assert_int_equal(spec->repeats.count, cases[i].count);
    }
}

TEST(tasks_are_counted_without_overflow)
{
    AUTO(spec_free) struct spec *all = parse(SWEEP SEEDS);
    AUTO(spec_free) struct spec *best = parse(SWEEP SEEDS "confirm: 4");
    assert_int_equal(repeats_count_tasks(all, 10), 30);
    assert_int_equal(repeats_count_tasks(best, 10), 18);
    assert_int_equal(repeats_count_tasks(best, 2), 6);
    assert_int_equal(repeats_count_tasks(all, INT64_MAX / 2), INT64_MAX);
    assert_int_equal(repeats_count_tasks(best, INT64_MAX), INT64_MAX);
}

TEST(mistakes_are_named_with_a_remedy)
{
    static const struct example examples[] = {
        { SWEEP "repeats: 3", "f.yaml:4:10: repeats: expected a map from what varies" },
        { SWEEP "repeats: [0, 1]", "such as {seed: [0, 1, 2, 3, 4]}" },
        { SWEEP "repeats: {}", "expected a map" },
        { SWEEP "repeats: {seed: 3}", "repeats.seed: expected a list" },
        { SWEEP "repeats: {seed: []}", "repeats.seed: expected a list" },
        { SWEEP "repeats: {seed: {values: [1]}}", "repeats.seed: expected a list" },
        { SWEEP "repeats: {seed: [1, 2, 1]}", "has a value twice" },
        { SWEEP "repeats: {seed: [0.0, -0.0]}", "has a value twice" },
        { SWEEP "repeats: {lr: [1, 2]}", "repeats.lr: is in `parameters` too" },
        { SWEEP "repeats: {a b: [1, 2]}", "not a parameter's name" },
        { SWEEP "repeats: {a: &v [0,1,2,3,4,5], b: *v, c: *v, d: *v}", "over 1000 repeats" },
        { SWEEP SEEDS "try_first: [{seed: 1}]", "unknown parameter" },
        { SWEEP "confirm: 3", "confirm: does not know how to make a run differ" },
        { SWEEP "repeats: {seed: [0, 1]}\nconfirm: 3", "needs 3 repeats or more" },
        { SWEEP SEEDS "confirm: 0", "confirm" },
        { UNRANKED SEEDS "confirm: 3", "needs a metric" },
        { JOB SEEDS "metric: {name: loss}\nconfirm: 3", "has no trials to choose from" },
        { JOB SEEDS "method: sobol", "has nothing to search" },
        { JOB SEEDS "items: {list: [a]}",
          "this run is a queue; list its values under `parameters`" },
        { JOB SEEDS "serve: {port: 80}", "this run is a service" },
    };
    assert_all_refused("", examples, ARRAY_LEN(examples));
}

TEST(an_update_may_not_drop_a_name)
{
    AUTO(spec_free) struct spec *none = parse(SWEEP);
    AUTO(spec_free) struct spec *seeds = parse(SWEEP SEEDS);
    assert_ok(repeats_check_update(none, seeds, &err));
    assert_fails(repeats_check_update(seeds, none, &err), ERR_INVALID, "seed cannot be taken out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_repeats_are_the_product_of_the_lists),
        cmocka_unit_test(a_task_of_an_earlier_revision_may_be_no_repeat),
        cmocka_unit_test(a_job_with_repeats_is_a_sweep_of_one_trial),
        cmocka_unit_test(a_setting_adds_replaces_or_removes_a_name),
        cmocka_unit_test(tasks_are_counted_without_overflow),
        cmocka_unit_test(mistakes_are_named_with_a_remedy),
        cmocka_unit_test(an_update_may_not_drop_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
