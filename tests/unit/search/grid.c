#include "../spec/fixture.h"

#include "search/task_source.h"

#define SWEEP "command: a\nparameters: "
#define TRILLION INT64_C(1000000000000)

/* Checks the count of what remains at every step too. */
static void assert_walk(struct task_source *source, const char *expected)
{
    AUTO_JSON json_t *points = json_array();
    int64_t cursor = 0;
    for (int64_t left = task_source_remaining(source, cursor); left > 0; left--) {
        json_array_append_new(points, task_source_next(source, &cursor));
        assert_int_equal(task_source_remaining(source, cursor), left - 1);
    }
    AUTO_FREE char *text = json_format(points);
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    assert_string_equal(text, expected);
}

static void exclude(struct task_source *source, const char *json)
{
    AUTO_JSON json_t *params = json_loads(json, 0, NULL);
    assert_non_null(params);
    task_source_tell(source, &(struct trial){ .params = params, .inherited = true });
}

TEST(a_grid_gives_every_point_with_the_last_parameter_fastest)
{
    const struct example examples[] = {
        { "command: a", "[{}]" },
        { SWEEP "{b: {values: [x, y]}, a: {min: 1, max: 2}}",
          "[{'b': 'x', 'a': 1}, {'b': 'x', 'a': 2}, {'b': 'y', 'a': 1}, {'b': 'y', 'a': 2}]" },
        { SWEEP "{m: {parameters: {n: {values: [1, 2]}}}, c: {value: [null]}}",
          "[{'m': {'n': 1}, 'c': [null]}, {'m': {'n': 2}, 'c': [null]}]" },
        { SWEEP "{x: {values: [1, 1.0, 1, '1']}}", "[{'x': 1}, {'x': 1.0}, {'x': '1'}]" },
        { SWEEP "{x: {min: 2, max: 8, q: 2}}", "[{'x': 2}, {'x': 4}, {'x': 6}]" },
        { SWEEP "{x: {min: 0.5, max: 2, q: 1}}", "[{'x': 0.5}, {'x': 1.5}]" },
        { SWEEP "{x: {min: 0.1, max: 0.4, q: 0.1}}", "[{'x': 0.1}, {'x': 0.2}, {'x': 0.3}]" },
        { SWEEP "{x: {min: -0.3, max: 0.05, q: 0.1}}",
          "[{'x': -0.3}, {'x': -0.2}, {'x': -0.1}, {'x': 0.0}]" },
    };
    for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
        AUTO(spec_free) struct spec *spec = parse(examples[i].input);
        AUTO(task_source_free) struct task_source *source = task_source_new(spec, 0);
        assert_walk(source, examples[i].output);
    }
}

TEST(a_trillion_points_cost_nothing)
{
    AUTO(spec_free)
    struct spec *spec = parse(SWEEP "{a: {min: 1, max: 1000000}, b: {min: 1, max: 1000000}}");
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, 0);
    exclude(source, "{\"a\": 1000000, \"b\": 999999}");
    assert_int_equal(task_source_remaining(source, 0), TRILLION - 1);
    int64_t cursor = TRILLION - 2;
    AUTO_JSON json_t *last = task_source_next(source, &cursor);
    assert_json(last, "{\"a\": 1000000, \"b\": 1000000}");
    assert_int_equal(task_source_remaining(source, cursor), 0);
}

TEST(points_made_before_an_edit_are_left_out)
{
    AUTO(spec_free)
    struct spec *spec = parse(
        SWEEP
        "{m: {parameters: {n: {values: [a, {y: 1, z: 2}]}}}, q: {min: 0.1, max: 0.4, q: 0.1}}");
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, 0);
    exclude(source, "{\"q\": 0.3, \"m\": {\"n\": {\"z\": 2, \"y\": 1}}}");
    exclude(source, "{\"m\": {\"n\": \"a\"}, \"q\": 0.2}");
    exclude(source, "{\"m\": {\"n\": \"a\"}, \"q\": 0.1}");
    exclude(source, "{\"m\": {\"n\": \"a\"}, \"q\": 0.2}");
    exclude(source, "{\"m\": {\"n\": {\"y\": 1, \"z\": 2}}, \"q\": 0.1}");
    assert_walk(source, "[{'m': {'n': 'a'}, 'q': 0.3}, {'m': {'n': {'y': 1, 'z': 2}}, 'q': 0.2}]");
}

TEST(a_task_that_is_not_on_the_grid_leaves_it_whole)
{
    const char *const others[] = { "{}",           "{\"x\": 0}",     "{\"x\": 3}",
                                   "{\"x\": 1.0}", "{\"x\": \"1\"}", "{\"x\": 1, \"y\": 1}" };
    const char *const grids[] = { SWEEP "{x: {min: 1, max: 2}}", SWEEP "{x: {values: [1, 2]}}",
                                  SWEEP "{x: {min: 1, max: 3, q: 1}}" };
    for (size_t i = 0; i < ARRAY_LEN(grids); i++) {
        AUTO(spec_free) struct spec *spec = parse(grids[i]);
        AUTO(task_source_free) struct task_source *source = task_source_new(spec, 0);
        for (size_t j = 0; j < ARRAY_LEN(others); j++)
            exclude(source, others[j]);
        assert_walk(source, "[{'x': 1}, {'x': 2}]");
    }
}

TEST(a_job_is_not_made_twice)
{
    AUTO(spec_free) struct spec *spec = parse("command: a\nmethod: random");
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, 0);
    exclude(source, "{}");
    assert_walk(source, "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_gives_every_point_with_the_last_parameter_fastest),
        cmocka_unit_test(a_trillion_points_cost_nothing),
        cmocka_unit_test(points_made_before_an_edit_are_left_out),
        cmocka_unit_test(a_task_that_is_not_on_the_grid_leaves_it_whole),
        cmocka_unit_test(a_job_is_not_made_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
