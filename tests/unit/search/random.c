#include "../spec/fixture.h"

#include <math.h>

#include "search/task_source.h"

#define SWEEP "command: a\nmethod: random\nparameters: "
#define DRAWS 4000

static json_t *draw_at(const char *text, int64_t seed, int64_t cursor)
{
    AUTO(spec_free) struct spec *spec = parse(text);
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, seed);
    assert_int_equal(task_source_remaining(source, cursor), TASK_SOURCE_ENDLESS);
    return task_source_next(source, &cursor);
}

/* Returns an array of DRAWS values of one parameter. */
static json_t *draw_many(const char *domain)
{
    AUTO_FREE char *text = xasprintf(SWEEP "{x: {%s}}", domain);
    AUTO(spec_free) struct spec *spec = parse(text);
    AUTO(task_source_free) struct task_source *source = task_source_new(spec, 1);
    json_t *values = json_array();
    for (int64_t cursor = 0; cursor < DRAWS;) {
        AUTO_JSON json_t *params = task_source_next(source, &cursor);
        assert_int_equal(json_array_append(values, json_object_get(params, "x")), 0);
    }
    return values;
}

TEST(a_seed_gives_the_same_trials_in_every_version)
{
    const char *text = SWEEP
        "{c: {values: [a, b, c, d]}, i: {min: 1, max: 1000}, u: {min: 0.0, max: 1.0},"
        " l: {distribution: q_log_uniform_values, min: 1e-4, max: 1, q: 1e-9},"
        " n: {distribution: q_normal, q: 1e-6}, b: {distribution: q_beta, a: 0.5, b: 3, q: 1e-6}}";
    AUTO_JSON json_t *first = draw_at(text, 1, 0);
    AUTO_JSON json_t *later = draw_at(text, -42, 1000000);
    assert_json(first, "{\"c\": \"d\", \"i\": 782, \"u\": 0.9339415869058433, \"l\": 0.000206244, "
                       "\"n\": -0.665902, \"b\": 0.110027}");
    assert_json(later, "{\"c\": \"c\", \"i\": 988, \"u\": 0.3117370705644352, \"l\": 0.214471178, "
                       "\"n\": 0.3368, \"b\": 0.45003}");
}

TEST(adding_a_parameter_leaves_the_draws_of_the_others)
{
    AUTO_JSON json_t *alone = draw_at(SWEEP "{x: {distribution: normal}}", 5, 3);
    AUTO_JSON json_t *joined = draw_at(
        SWEEP "{m: {parameters: {x: {distribution: normal}}}, x: {distribution: normal}}", 5, 3);
    assert_true(json_get_real(alone, "x") == json_get_real(joined, "x"));
    assert_true(json_get_real(alone, "x") != json_get_real(json_object_get(joined, "m"), "x"));
}

TEST(parameters_and_neighbouring_seeds_are_independent)
{
    AUTO(spec_free)
    struct spec *spec = parse(SWEEP "{a: {distribution: normal}, b: {distribution: normal}}");
    AUTO(task_source_free) struct task_source *one = task_source_new(spec, 1);
    AUTO(task_source_free) struct task_source *two = task_source_new(spec, 2);
    double across_names = 0;
    double across_seeds = 0;
    for (int64_t i = 0; i < DRAWS; i++) {
        AUTO_JSON json_t *first = task_source_next(one, &(int64_t){ i });
        AUTO_JSON json_t *second = task_source_next(two, &(int64_t){ i });
        across_names += json_get_real(first, "a") * json_get_real(first, "b");
        across_seeds += json_get_real(first, "a") * json_get_real(second, "a");
    }
    assert_true(fabs(across_names) < 4 * sqrt(DRAWS));
    assert_true(fabs(across_seeds) < 4 * sqrt(DRAWS));
}

/* The share of draws that are at most `value`. */
struct quantile {
    double value;
    double share;
};

/* Allows four standard errors, so none at a share of 0 or 1. */
static void assert_quantile(const char *domain, const json_t *values, struct quantile quantile)
{
    double count = 0;
    for (size_t i = 0; i < DRAWS; i++)
        count += json_number_value(json_array_get(values, i)) <= quantile.value;
    if (fabs(count / DRAWS - quantile.share) >
        4 * sqrt(quantile.share * (1 - quantile.share) / DRAWS))
        fail_msg("%s: %g are at most %g, not %g", domain, count / DRAWS, quantile.value,
                 quantile.share);
}

TEST(each_distribution_has_its_shape_and_type)
{
    const struct {
        const char *domain;
        json_type type;
        struct quantile quantiles[3];
    } cases[] = {
        { "value: 2", JSON_INTEGER, { { 1, 0 }, { 1.9, 0 }, { 2, 1 } } },
        { "values: [1, 2, 3, 4]", JSON_INTEGER, { { 1, .25 }, { 3, .75 }, { 4, 1 } } },
        { "values: [1, 2, 3, 4], probabilities: [0, 0.1, 0.9, 0]",
          JSON_INTEGER,
          { { 1, 0 }, { 2, .1 }, { 3, 1 } } },
        { "min: -1, max: 2", JSON_INTEGER, { { -1, .25 }, { 1, .75 }, { 2, 1 } } },
        { "min: 0.0, max: 1.0", JSON_REAL, { { 0, 0 }, { .3, .3 }, { 1, 1 } } },
        { "distribution: uniform, min: 2, max: 4", JSON_REAL, { { 2, 0 }, { 3, .5 }, { 4, 1 } } },
        { "distribution: q_uniform, min: 0, max: 4, q: 2",
          JSON_INTEGER,
          { { 0, .25 }, { 2, .75 }, { 4, 1 } } },
        { "distribution: q_uniform, min: 0, max: 2, q: 1.0",
          JSON_REAL,
          { { 0, .25 }, { 1, .75 }, { 2, 1 } } },
        { "distribution: log_uniform, min: -1, max: 3",
          JSON_REAL,
          { { .367, 0 }, { 1, .25 }, { 20.1, 1 } } },
        { "distribution: q_log_uniform, min: 0, max: 2",
          JSON_INTEGER,
          { { 0, 0 }, { 1, .203 }, { 7, 1 } } },
        { "distribution: log_uniform_values, min: 1e-4, max: 1",
          JSON_REAL,
          { { 1e-4, 0 }, { 1e-3, .25 }, { 1, 1 } } },
        { "distribution: q_log_uniform_values, min: 8, max: 128, q: 8",
          JSON_INTEGER,
          { { 7, 0 }, { 8, .146 }, { 128, 1 } } },
        { "distribution: inv_log_uniform, min: -1, max: 3",
          JSON_REAL,
          { { .049, 0 }, { 1, .75 }, { 2.72, 1 } } },
        { "distribution: inv_log_uniform_values, min: 1, max: 100",
          JSON_REAL,
          { { 1, 0 }, { 10, .5 }, { 100, 1 } } },
        { "distribution: normal, mu: 5, sigma: 2",
          JSON_REAL,
          { { 1, .023 }, { 5, .5 }, { 7, .841 } } },
        { "distribution: q_normal", JSON_INTEGER, { { -2, .067 }, { -1, .309 }, { 0, .691 } } },
        { "distribution: log_normal", JSON_REAL, { { 0, 0 }, { 1, .5 }, { M_E, .841 } } },
        { "distribution: q_log_normal", JSON_INTEGER, { { -1, 0 }, { 0, .244 }, { 1, .657 } } },
        { "distribution: beta", JSON_REAL, { { 0, 0 }, { .3, .3 }, { 1, 1 } } },
        { "distribution: beta, a: 2, b: 5",
          JSON_REAL,
          { { .1, .114 }, { .25, .466 }, { .5, .891 } } },
        { "distribution: beta, a: 0.5, b: 0.5",
          JSON_REAL,
          { { .01, .064 }, { .25, .333 }, { .5, .5 } } },
        { "distribution: q_beta, a: 2, q: 0.5",
          JSON_REAL,
          { { 0, .0625 }, { .5, .5625 }, { 1, 1 } } },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_JSON json_t *values = draw_many(cases[i].domain);
        for (size_t j = 0; j < DRAWS; j++)
            assert_int_equal(json_typeof(json_array_get(values, j)), cases[i].type);
        for (size_t j = 0; j < ARRAY_LEN(cases[i].quantiles); j++)
            assert_quantile(cases[i].domain, values, cases[i].quantiles[j]);
    }
}

TEST(quantised_reals_have_no_noise)
{
    AUTO_JSON json_t *values = draw_many("min: -0.7, max: 0.7, q: 0.1");
    for (size_t i = 0; i < DRAWS; i++) {
        AUTO_FREE char *text = json_format(json_array_get(values, i));
        assert_in_range(strlen(text), 3, 4);
        assert_string_not_equal(text, "-0.0");
    }
}

TEST(extreme_settings_still_give_numbers)
{
    const char *const domains[] = {
        "min: -9223372036854775808, max: 9223372036854775807",
        "min: -1.7e308, max: 1.7e308",
        "min: 0, max: 1e300, q: 1e-300",
        "distribution: q_log_normal, sigma: 1000",
        "distribution: beta, a: 1e-320, b: 1e-320",
        "distribution: beta, a: 1e308, b: 1e308",
    };
    for (size_t i = 0; i < ARRAY_LEN(domains); i++) {
        AUTO_JSON json_t *values = draw_many(domains[i]);
        assert_int_equal(json_array_size(values), DRAWS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_gives_the_same_trials_in_every_version),
        cmocka_unit_test(adding_a_parameter_leaves_the_draws_of_the_others),
        cmocka_unit_test(parameters_and_neighbouring_seeds_are_independent),
        cmocka_unit_test(each_distribution_has_its_shape_and_type),
        cmocka_unit_test(quantised_reals_have_no_noise),
        cmocka_unit_test(extreme_settings_still_give_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
