/* Trials that a user added or that an earlier range left, which may lie outside the space. */
#include "sweep.h"

#include "search/encoding.h"
#include "search/model/rng.h"
#include "search/partial_config.h"
#include "spec/sweep/given_values.h"

#define SEEDS 8

static const char *const models[] = { "tpe", "bayes" };

static struct sweep open_sweep(const char *method, const char *parameters, int64_t seed)
{
    return start_sweep(method, parameters, "metric: {name: loss}", seed);
}

static void tell(struct sweep *sweep, const json_t *params, double loss, bool is_added)
{
    task_source_tell(sweep->source, &(struct trial){ sweep->cursor, params, TRIAL_SCORED,
                                                     .value = loss, .is_added = is_added });
}

static double bowl(const json_t *params)
{
    return pow(json_get_real(params, "x") - 0.3, 2) + pow(json_get_real(params, "y") - 0.8, 2);
}

/* Returns the best loss, and checks that every trial is within the space. */
static double run(struct sweep *sweep, int trials)
{
    double best = INFINITY;
    for (int i = 0; i < trials; i++) {
        const json_t *params = ask(sweep);
        assert_true(space_allows(&sweep->spec->space, params));
        tell(sweep, params, bowl(params), false);
        best = fmin(best, bowl(params));
    }
    return best;
}

static void tell_point(struct sweep *sweep, double x, double y, double loss)
{
    AUTO_JSON json_t *params = json_pack("{sfsf}", "x", x, "y", y);
    sweep->cursor++;
    tell(sweep, params, isnan(loss) ? bowl(params) : loss, true);
}

TEST(a_value_gets_its_true_coordinate)
{
    static const struct {
        const char *domain;
        const char *value;
        double coordinate;
    } cases[] = {
        { "min: 0.0, max: 2.0", "2.1", 1.05 },
        { "min: 0.0, max: 2.0", "-4", -2 },
        { "distribution: log_uniform_values, min: 0.01, max: 1", "10", 1.5 },
        { "distribution: log_uniform_values, min: 0.01, max: 1", "0", NAN },
        { "min: 1, max: 4", "6", 5.5 / 4 },
        { "distribution: q_uniform, min: 0, max: 10, q: 2", "3", 0.3 },
        { "values: [64, 16, 32, 256]", "128", 3.0 / 4 },
        { "values: [64, 16, 32, 256]", "4", -1.5 / 4 },
        { "values: [64, 16, 32, 256]", "null", NAN },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *parameters = xasprintf("x: {%s}", cases[i].domain);
        AUTO(sweep_close) struct sweep sweep = open_sweep("bayes", parameters, 1);
        struct grid_index index = grid_index_make(&sweep.spec->space, false);
        struct encoding encoding = encoding_make(&index);
        AUTO_JSON json_t *params =
            json_pack("{so}", "x", json_loads(cases[i].value, JSON_DECODE_ANY, NULL));
        double point[1];
        bool has_place = encoding_encode(&encoding, params, point);
        if (has_place ? !(fabs(point[0] - cases[i].coordinate) < 1e-9)
                      : !isnan(cases[i].coordinate))
            fail_msg("%s in {%s} is at %g", cases[i].value, cases[i].domain, point[0]);
        encoding_free(&encoding);
        grid_index_free(&index);
    }
}

/* The earlier trials have x from 0 to 1, and none lies in the new range. */
TEST(a_narrowed_range_keeps_what_earlier_trials_showed)
{
    for (size_t m = 0; m < ARRAY_LEN(models); m++) {
        double error = 0;
        for (int64_t seed = 0; seed < SEEDS; seed++) {
            AUTO(sweep_close)
            struct sweep sweep =
                open_sweep(models[m], "x: {min: 0.25, max: 0.35}, y: {min: 0.0, max: 1.0}", seed);
            struct rng rng = rng_for(seed, 0, "");
            while (sweep.cursor < 40) {
                double x = rng_unit(&rng);
                if (fabs(x - 0.3) > 0.07)
                    tell_point(&sweep, x, rng_unit(&rng), NAN);
            }
            error += fabs(json_get_real(ask(&sweep), "y") - 0.8) / SEEDS;
        }
        assert_true(error < 0.15); /* 0.34 for a random draw */
    }
}

TEST(far_better_or_worse_trials_outside_do_not_mislead_the_search)
{
    static const struct {
        int count;
        double x, loss;
    } cases[] = { { 1, 1.5, -100 }, { 1, 50, 1e9 }, { 1, 1.05, -1 }, { 40, 3, -1 } };
    for (size_t m = 0; m < ARRAY_LEN(models); m++) {
        for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
            int close = 0;
            for (int64_t seed = 0; seed < SEEDS; seed++) {
                AUTO(sweep_close) struct sweep sweep = open_sweep(models[m], PLANE, seed);
                run(&sweep, 8);
                for (int k = 0; k < cases[i].count; k++)
                    tell_point(&sweep, cases[i].x + k / 100.0, (k % 7) / 20.0, cases[i].loss);
                close += run(&sweep, m == 0 ? 50 : 40) < 3e-3;
            }
            if (close < SEEDS - 2)
                fail_msg("%s got close %d times in case %zu", models[m], close, i);
        }
    }
}

TEST(an_unlisted_choice_teaches_the_other_parameters_and_is_never_suggested)
{
    for (size_t m = 0; m < ARRAY_LEN(models); m++) {
        AUTO(sweep_close)
        struct sweep sweep = open_sweep(models[m], PLANE ", opt: {values: [a, b]}", 1);
        struct rng rng = rng_for(1, 0, "");
        while (sweep.cursor++ < 60) {
            AUTO_JSON json_t *params =
                json_pack("{sf sf ss}", "x", rng_unit(&rng), "y", rng_unit(&rng), "opt", "c");
            tell(&sweep, params, bowl(params), true);
        }
        assert_true(run(&sweep, 4) < 0.02);
    }
}

TEST(an_added_trial_with_another_constant_is_not_learnt_from)
{
    AUTO(sweep_close) struct sweep told = open_sweep("bayes", PLANE ", epochs: {value: 1}", 1);
    AUTO(sweep_close) struct sweep untold = open_sweep("bayes", PLANE ", epochs: {value: 1}", 1);
    run(&told, 10);
    run(&untold, 10);
    AUTO_JSON json_t *params = json_pack("{sf sf si}", "x", 0.9, "y", 0.1, "epochs", 50);
    told.cursor = ++untold.cursor;
    tell(&told, params, -1, true);
    assert_true(json_equal(ask(&told), ask(&untold)));
}

static json_t *complete(struct sweep *sweep, const char *word, const json_t *taken)
{
    AUTO(given_values_free) struct given_values given = { 0 };
    json_t *params = NULL;
    assert_ok(given_values_read(sweep->spec, &(struct strlist){ (char *[]){ (char *)word }, 1 },
                                &given, &err));
    assert_ok(partial_config_complete(sweep->source,
                                      (struct partial_config){ given.params, taken, sweep->cursor },
                                      &params, &err));
    return params;
}

TEST(the_model_fills_in_what_a_user_leaves_out)
{
    for (size_t m = 0; m < ARRAY_LEN(models); m++) {
        double error = 0;
        for (int64_t seed = 0; seed < SEEDS; seed++) {
            AUTO(sweep_close) struct sweep sweep = open_sweep(models[m], PLANE, seed);
            run(&sweep, 30);
            AUTO_JSON json_t *params = complete(&sweep, "x=0.4", NULL);
            assert_true(json_get_real(params, "x") == 0.4);
            error += fabs(json_get_real(params, "y") - 0.8) / SEEDS;
        }
        assert_true(error < 0.15); /* 0.34 for a random draw */
    }
}

TEST(a_grid_is_completed_with_each_untried_point_and_then_skips_them)
{
    AUTO(sweep_close)
    struct sweep sweep = start_sweep("grid", "a: {values: [1, 2]}, b: {min: 1, max: 9}",
                                     "constraint: b % 3 != a", 1);
    AUTO_JSON json_t *taken = json_object();
    for (int64_t id = 1; id <= 6; id++) {
        AUTO_JSON json_t *params = complete(&sweep, "a=2", taken);
        AUTO_FREE char *identity = domain_value_identity(params);
        assert_true(space_allows(&sweep.spec->space, params) && !json_object_get(taken, identity));
        json_object_set_new(taken, identity, json_true());
        task_source_tell(sweep.source,
                         &(struct trial){ id, params, TRIAL_OPEN, .value = NAN, .is_added = true });
    }
    assert_int_equal(task_source_remaining(sweep.source, 0), 6);
    for (int i = 0; i < 6; i++)
        assert_int_equal(json_get_int(ask(&sweep), "a"), 1);
    assert_int_equal(task_source_remaining(sweep.source, sweep.cursor), 0);
}

TEST(a_given_value_has_the_type_of_its_parameter_and_keeps_its_spelling)
{
    static const char *const cases[][4] = {
        { "min: 0.0, max: 2.0", "x=1", "{\"x\": 1.0}", "x=1" },
        { "min: 0.0, max: 2.0", "x=null", "{\"x\": null}", "x=None" },
        { "min: 1, max: 2", "x=0x10", "{\"x\": 16}", "x=0x10" },
        { "values: [0.001, 0.01]", "x=1e-3", "{\"x\": 0.001}", "x=1e-3" },
        { "values: [1.0, 2.0]", "x=2", "{\"x\": 2.0}", "x=2" },
        { "values: ['3.10', '3.9']", "x=3.10", "{\"x\": \"3.10\"}", "x=3.10" },
        { "values: [a, b]", "x=007", "{\"x\": \"007\"}", "x=007" },
        { "values: [a, b]", "x=k=v, w", "{\"x\": \"k=v, w\"}", "x=k=v, w" },
        { "values: [a, null]", "x=None", "{\"x\": null}", "x=None" },
        { "values: [true, false]", "x=true", "{\"x\": true}", "x=True" },
        { "values: [[1], [2]]", "x=[3, 4]", "{\"x\": [3, 4]}", "x=[3, 4]" },
        { "parameters: {y: {value: 1}}", "x={y: 2.50}", "{\"x\": {\"y\": 2.5}}", "x.y=2.50" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *parameters = xasprintf("x: {%s}", cases[i][0]);
        AUTO(sweep_close) struct sweep sweep = open_sweep("random", parameters, 1);
        AUTO(given_values_free) struct given_values given = { 0 };
        struct strlist words = { (char *[]){ (char *)cases[i][1] }, 1 };
        assert_ok(given_values_read(sweep.spec, &words, &given, &err));
        assert_json(given.params, cases[i][2]);
        AUTO(buf_free) struct buf text = { 0 };
        given_values_describe(&text, sweep.spec, given.params, given.spellings);
        assert_string_equal(buf_str(&text), cases[i][3]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_gets_its_true_coordinate),
        cmocka_unit_test(a_narrowed_range_keeps_what_earlier_trials_showed),
        cmocka_unit_test(far_better_or_worse_trials_outside_do_not_mislead_the_search),
        cmocka_unit_test(an_unlisted_choice_teaches_the_other_parameters_and_is_never_suggested),
        cmocka_unit_test(an_added_trial_with_another_constant_is_not_learnt_from),
        cmocka_unit_test(the_model_fills_in_what_a_user_leaves_out),
        cmocka_unit_test(a_grid_is_completed_with_each_untried_point_and_then_skips_them),
        cmocka_unit_test(a_given_value_has_the_type_of_its_parameter_and_keeps_its_spelling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
