#include "../unit.h"

#include <math.h>

#include "base/text.h"
#include "client/results/importance.h"
#include "search/model/rng.h"

/* Draws one trial, and returns it as a new task row. */
typedef json_t *problem_fn(struct rng *rng);

static json_t *ended(const char *state, double value, json_t *params)
{
    return json_pack("{ss so so}", "state", state, "value", json_finite(value), "params", params);
}

/* Returns the report as `results --importance --json` prints it. */
static json_t *measure(problem_fn *problem, int trials, int seed)
{
    AUTO(importance_free) struct importance *importance = importance_new(false);
    struct rng rng = rng_for(seed, 0, "trials");
    for (int i = 0; i < trials; i++) {
        AUTO_JSON json_t *task = problem(&rng);
        struct task_row row = task_row_decode(task);
        importance_add(importance, &row);
    }
    AUTO(importance_report_free) struct importance_report report = importance_measure(importance);
    return json_fields_encode(&importance_report_fields, &report);
}

/* Returns NaN if the parameter is not listed. */
static double share(const json_t *measured, const char *name)
{
    const json_t *parameters = json_object_get(measured, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (text_equal(json_get_text(json_array_get(parameters, i), "name"), name))
            return json_get_real(json_array_get(parameters, i), "share");
    return NAN;
}

static void assert_share(const json_t *measured, const char *name, double expected, double margin)
{
    if (!(fabs(share(measured, name) - expected) <= margin))
        fail_msg("%s should have %g in %s", name, expected, json_format(measured));
}

static void assert_no_answer(problem_fn *problem, int trials, const char *reason)
{
    AUTO_JSON json_t *measured = measure(problem, trials, 1);
    assert_int_equal(json_array_size(json_object_get(measured, "parameters")), 0);
    assert_true(json_is_null(json_object_get(measured, "explained")));
    assert_contains(json_get_text(measured, "reason"), reason);
}

static json_t *draw_abc(struct rng *rng, double abc[3])
{
    for (int i = 0; i < 3; i++)
        abc[i] = rng_unit(rng);
    return json_pack("{sf sf sf si}", "a", abc[0], "b", abc[1], "c", abc[2], "fixed", 1);
}

static json_t *weighted_sum(struct rng *rng)
{
    double x[3];
    json_t *params = draw_abc(rng, x);
    return ended("succeeded", x[0] + 2 * x[1], params);
}

TEST(shares_follow_the_variance_that_each_parameter_causes)
{
    AUTO_JSON json_t *measured = measure(weighted_sum, 10000, 1);
    assert_share(measured, "b", 0.8, 0.03);
    assert_share(measured, "a", 0.2, 0.03);
    assert_share(measured, "c", 0, 0.005);
    assert_true(isnan(share(measured, "fixed")));
    assert_int_equal(json_get_int(measured, "trials"), 10000);
    assert_true(json_get_real(measured, "explained") > 0.95);
    assert_string_equal(
        json_get_text(json_array_get(json_object_get(measured, "parameters"), 0), "name"), "b");
}

TEST(thirty_trials_find_the_main_parameter)
{
    for (int seed = 0; seed < 5; seed++) {
        AUTO_JSON json_t *measured = measure(weighted_sum, 30, seed);
        assert_share(measured, "b", 0.8, 0.2);
        assert_share(measured, "c", 0, 0.05);
    }
}

static json_t *stretched_sum(struct rng *rng)
{
    double x[3];
    json_t *params = draw_abc(rng, x);
    json_object_set_new(params, "b", json_real(pow(10, -8 * (1 - x[1]))));
    return ended("succeeded", exp(40 * (x[0] + 2 * x[1])), params);
}

TEST(log_scales_and_wild_scores_change_nothing)
{
    AUTO_JSON json_t *plain = measure(weighted_sum, 100, 1);
    AUTO_JSON json_t *stretched = measure(stretched_sum, 100, 1);
    assert_true(json_equal(plain, stretched));
}

static json_t *product(struct rng *rng)
{
    double x[3];
    json_t *params = draw_abc(rng, x);
    return ended("succeeded", (x[0] - 0.5) * (x[1] - 0.5), params);
}

TEST(parameters_that_matter_only_together_are_found)
{
    AUTO_JSON json_t *measured = measure(product, 500, 1);
    assert_share(measured, "a", 0.5, 0.1);
    assert_share(measured, "b", 0.5, 0.1);
}

static json_t *categories(struct rng *rng)
{
    int width = (int)rng_up_to(rng, 3);
    int label = (int)rng_up_to(rng, 49);
    return ended("succeeded", width % 2 + rng_unit(rng),
                 json_pack("{s{s[ii]} so}", "model", "shape", 8, width, "label",
                           json_sprintf("name %d", label)));
}

TEST(a_nested_list_counts_and_a_useless_choice_of_many_does_not)
{
    AUTO_JSON json_t *measured = measure(categories, 200, 1);
    assert_share(measured, "model.shape", 1, 0.05);
}

static json_t *conditional(struct rng *rng)
{
    double x[3];
    json_t *params = draw_abc(rng, x);
    bool is_sgd = rng_up_to(rng, 1);
    json_object_set_new(params, "optimizer", json_string(is_sgd ? "sgd" : "adam"));
    json_object_del(params, is_sgd ? "a" : "b");
    return ended("succeeded", is_sgd ? 2 + x[1] : rng_unit(rng), params);
}

TEST(a_conditional_parameter_takes_no_credit_from_its_condition)
{
    AUTO_JSON json_t *measured = measure(conditional, 400, 1);
    assert_share(measured, "optimizer", 0.87, 0.06);
    assert_share(measured, "b", 0.13, 0.06);
    assert_share(measured, "a", 0, 0.02);
}

static json_t *every_ending(struct rng *rng)
{
    double x[3];
    json_t *params = draw_abc(rng, x);
    if (x[2] > 0.7)
        return ended(x[2] > 0.85 ? "running" : "cancelled", -100, params);
    if (x[0] > 0.6)
        return ended(x[0] > 0.8 ? "failed" : "diverged", x[0] > 0.9 ? NAN : -100, params);
    return ended(x[1] > 0.3 ? "pruned" : "succeeded", x[1], params);
}

TEST(failures_count_as_worst_and_unfinished_trials_not_at_all)
{
    AUTO_JSON json_t *measured = measure(every_ending, 1000, 1);
    assert_in_range(json_get_int(measured, "trials"), 650, 750);
    assert_share(measured, "a", 0.8, 0.06);
    assert_share(measured, "b", 0.2, 0.06);
    assert_share(measured, "c", 0, 0.01);
}

static json_t *noise(struct rng *rng)
{
    double x[3];
    json_t *params = draw_abc(rng, x);
    return ended("succeeded", rng_unit(rng), params);
}

TEST(noise_is_seldom_taken_for_a_pattern)
{
    int answers = 0;
    for (int seed = 0; seed < 30; seed++) {
        AUTO_JSON json_t *measured = measure(noise, IMPORTANCE_MIN_TRIALS + 3 * seed, seed);
        answers += !json_get_text(measured, "reason");
    }
    assert_in_range(answers, 0, 1);
    assert_no_answer(noise, 3000, "no pattern");
}

static json_t *all_failed(struct rng *rng)
{
    double x[3];
    return ended("failed", NAN, draw_abc(rng, x));
}

static json_t *one_parameter(struct rng *rng)
{
    double x = rng_unit(rng);
    return ended("succeeded", x, json_pack("{sf}", "x", x));
}

TEST(it_says_why_there_is_no_answer)
{
    assert_no_answer(weighted_sum, 0, "it takes 16 trials that have ended, not 0");
    assert_no_answer(weighted_sum, 15, "not 15");
    assert_no_answer(all_failed, 50, "every trial did as well");
    assert_no_answer(one_parameter, 50, "fewer than two parameters vary");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_follow_the_variance_that_each_parameter_causes),
        cmocka_unit_test(thirty_trials_find_the_main_parameter),
        cmocka_unit_test(log_scales_and_wild_scores_change_nothing),
        cmocka_unit_test(parameters_that_matter_only_together_are_found),
        cmocka_unit_test(a_nested_list_counts_and_a_useless_choice_of_many_does_not),
        cmocka_unit_test(a_conditional_parameter_takes_no_credit_from_its_condition),
        cmocka_unit_test(failures_count_as_worst_and_unfinished_trials_not_at_all),
        cmocka_unit_test(noise_is_seldom_taken_for_a_pattern),
        cmocka_unit_test(it_says_why_there_is_no_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
