#include "../unit.h"

#include <math.h>

#include "engine/packing/packing_state.h"

#define WINDOW_MS 1000

static struct memory_need predict(struct packing_knowledge *known, const char *params)
{
    struct trial_features features = trial_features_read(&known->features, params);
    return memory_model_predict(&known->memory[MEMORY_GPU].model, &features);
}

/* `second` is NULL for a task that ran alone. */
static void learn(struct packing_knowledge *known, const char *first, const char *second,
                  double bytes)
{
    struct trial_features a = trial_features_read(&known->features, first);
    struct trial_features b = second ? trial_features_read(&known->features, second) : a;
    memory_model_learn(&known->memory[MEMORY_GPU].model,
                       (const struct trial_features *[]){ &a, &b }, second ? 2 : 1, bytes);
}

TEST(a_task_unlike_any_seen_is_given_room)
{
    static const struct {
        const char *params;
        double least, most;
    } cases[] = {
        { "{\"batch\": 32, \"lr\": 0.001, \"net\": {\"kind\": \"a\"}}", 100, 200 },
        { "{\"batch\": 32, \"lr\": 0.1, \"net\": {\"kind\": \"a\"}}", 100, 200 },
        { "{\"batch\": 64, \"lr\": 0.001, \"net\": {\"kind\": \"a\"}}", 200, 400 },
        { "{\"batch\": 512, \"lr\": 0.001, \"net\": {\"kind\": \"a\"}}", 1600, INFINITY },
        { "{\"batch\": 32, \"lr\": 0.001, \"net\": {\"kind\": \"b\"}}", 500, INFINITY },
    };
    struct packing_knowledge known = { 0 };
    learn(&known, cases[0].params, NULL, 100);
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        double bytes = predict(&known, cases[i].params).at_most;
        if (bytes < cases[i].least || bytes > cases[i].most)
            fail_msg("%s may need %g", cases[i].params, bytes);
    }
}

TEST(sums_show_what_each_kind_of_task_needs)
{
    const char *small = "{\"net\": \"small\"}";
    const char *large = "{\"net\": \"large\"}";
    struct packing_knowledge known = { 0 };
    for (int i = 0; i < 8; i++) {
        learn(&known, small, small, 200);
        learn(&known, small, large, 500);
    }
    assert_float_equal(predict(&known, small).likely, 100, 10);
    assert_float_equal(predict(&known, large).likely, 400, 40);
}

TEST(any_parameters_give_a_finite_prediction)
{
    struct packing_knowledge known = { 0 };
    for (int i = 0; i < 3 * MAX_FEATURES; i++) {
        AUTO_FREE char *params = xasprintf(
            "{\"huge\": -1e%d, \"path\": \"%d\", \"list\": [%d], \"none\": null}", 3 * i, i, i);
        learn(&known, params, "not JSON", 100 + i);
        struct memory_need need = predict(&known, params);
        assert_true(need.likely > 0 && isfinite(need.at_most));
    }
}

TEST(knowledge_is_kept_only_whole_and_for_its_revision)
{
    struct packing_knowledge known = { .revision = 2, .rule.level = 3 };
    learn(&known, "{\"batch\": 32}", NULL, 100);
    learn(&known, "{\"batch\": 64}", NULL, 200);
    AUTO(buf_free) struct buf bytes = { 0 };
    packing_knowledge_encode(&known, &bytes);

    struct packing_knowledge read;
    packing_knowledge_decode(&bytes, 2, &read);
    assert_int_equal(read.rule.level, 3);
    assert_true(predict(&read, "{\"batch\": 99}").at_most ==
                predict(&known, "{\"batch\": 99}").at_most);
    packing_knowledge_decode(&bytes, 3, &read);
    assert_int_equal(read.rule.level, 0);
    while (bytes.len > 0) {
        buf_set_len(&bytes, bytes.len - 1);
        packing_knowledge_decode(&bytes, 2, &read);
        assert_int_equal(read.rule.level, 0);
    }
}

TEST(tasks_of_different_cost_fake_no_gain)
{
    struct speed_model model = { 0 };
    struct step_baseline slow = { 0 };
    struct step_baseline fast = { 0 };
    for (int i = 0; i < 4; i++)
        speed_model_learn_steps(&model, &slow, 1, 1000, 0);
    for (int i = 0; i < 4; i++) {
        speed_model_learn_steps(&model, &slow, 2, 2000, 0);
        speed_model_learn_steps(&model, &fast, 2, 20, 0);
    }
    struct estimate gain = speed_model_gain(&model, 1, 2);
    assert_float_equal(gain.mean, 0, 0.02);
    assert_true(sqrt(gain.variance) < 0.2);
}

/* Feeds 100 lines, one every 100 ms, and returns the last time for a step, or 0. */
static double time_lines(void (*set_counters)(int line, double *values))
{
    struct step_timer timer = { 0 };
    double step_ms = 0;
    for (int line = 0; line < 100; line++) {
        double values[COUNTER_COUNT] = { NAN, NAN, NAN, line + 1 };
        set_counters(line, values);
        step_timer_update(&timer, values, WINDOW_MS, INT64_C(100) * line, &step_ms);
    }
    return step_ms;
}

static void count_fifty_steps(int line, double *values)
{
    values[COUNTER_STEP] = 50 * line;
}

static void count_within_epochs(int line, double *values)
{
    values[COUNTER_STEP] = line % 4;
    values[COUNTER_EPOCH] = floor(line / 4.0);
}

static void print_a_constant(int line, double *values)
{
    values[COUNTER_STEP] = line < 50 ? 1000 : INFINITY;
}

TEST(steps_are_timed_by_the_finest_counter_that_only_rises)
{
    assert_float_equal(time_lines(count_fifty_steps), 2, 0);
    assert_float_equal(time_lines(count_within_epochs), 400, 0);
    assert_float_equal(time_lines(print_a_constant), 100, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_unlike_any_seen_is_given_room),
        cmocka_unit_test(sums_show_what_each_kind_of_task_needs),
        cmocka_unit_test(any_parameters_give_a_finite_prediction),
        cmocka_unit_test(knowledge_is_kept_only_whole_and_for_its_revision),
        cmocka_unit_test(tasks_of_different_cost_fake_no_gain),
        cmocka_unit_test(steps_are_timed_by_the_finest_counter_that_only_rises),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
