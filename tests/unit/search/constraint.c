/* `constraint` under every method, driven as a coordinator drives a source. */
#include "../spec/fixture.h"

#include <math.h>

#include "search/constraint/check.h"
#include "search/model/rng.h"
#include "spec/sweep/constraint.h"

#define HEADS "width: {values: [6, 8, 12]}, heads: {values: [2, 3, 4]}"
#define PLANE "x: {min: 0.0, max: 1.0}, y: {min: 0.0, max: 1.0}"
#define NESTED                                                                                     \
    "a: {min: -6, max: 14}, opt: {values: [sgd, adam]}, b: {values: [3, -1, 0, 2.5, 1]},"          \
    "free: {values: [1, 2]}, g: {when: {opt: sgd}, parameters: {c: {min: 0, max: 2},"              \
    "d: {values: [true, false], when: {g.c: 1}}}}"

static const char *const samplers[] = { "random", "sobol", "tpe", "bayes" };

struct sweep {
    struct spec *spec;
    struct task_source *source;
    int64_t cursor;
    json_t *trials;
    int status;
    struct error err;
};

static struct sweep open_with(const char *method, const char *parameters, const char *constraint,
                              const char *keys)
{
    AUTO_FREE char *text = xasprintf("command: a ${args}\nmetric: {name: loss}\nmethod: "
                                     "%s\nparameters: {%s}\nconstraint: %s\n%s",
                                     method, parameters, constraint, keys);
    struct sweep sweep = { parse(text), .trials = json_array() };
    sweep.source = task_source_new(sweep.spec, 1);
    sweep.status = constraint_check(sweep.source, &sweep.spec->warnings, &sweep.err);
    return sweep;
}

static struct sweep open_sweep(const char *method, const char *parameters, const char *constraint)
{
    struct sweep sweep = open_with(method, parameters, constraint, "");
    if (sweep.status < 0)
        fail_msg("%s", sweep.err.message);
    return sweep;
}

static void sweep_close(struct sweep *sweep)
{
    json_decref(sweep->trials);
    task_source_free(sweep->source);
    spec_free(sweep->spec);
}
DEFINE_AUTO_STRUCT(struct sweep, sweep_close)
#define SWEEP AUTO(sweep_close) struct sweep

static double number(const json_t *params, const char *name)
{
    return json_get_real(params, name);
}

static double flat(const json_t *params)
{
    (void)params;
    return 1;
}

static double value_of_x(const json_t *params)
{
    return number(params, "x");
}

/* Runs until there are `count` trials or none is left, and returns the best loss. */
static double run(struct sweep *sweep, double (*loss)(const json_t *), size_t count)
{
    double best = INFINITY;
    while (json_array_size(sweep->trials) < count &&
           task_source_remaining(sweep->source, sweep->cursor) > 0) {
        json_t *params = task_source_next(sweep->source, &sweep->cursor);
        assert_true(space_allows(&sweep->spec->space, params));
        json_array_append_new(sweep->trials, params);
        task_source_tell(sweep->source,
                         &(struct trial){ (int64_t)json_array_size(sweep->trials), params,
                                          TRIAL_SCORED, .value = loss(params) });
        best = fmin(best, loss(params));
    }
    return best;
}

static size_t count_distinct(const json_t *trials)
{
    AUTO_JSON json_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(trials); i++) {
        AUTO_FREE char *identity = domain_value_identity(json_array_get(trials, i));
        json_object_set_new(seen, identity, json_null());
    }
    return json_object_size(seen);
}

static double mean_of(const json_t *trials, const char *name)
{
    double sum = 0;
    for (size_t i = 0; i < json_array_size(trials); i++)
        sum += number(json_array_get(trials, i), name);
    return sum / (double)json_array_size(trials);
}

static const char *pick(struct rng *rng, const char *const *words, size_t count)
{
    return words[rng_up_to(rng, count - 1)];
}

static void add_random_number(struct buf *out, struct rng *rng, int depth)
{
    static const char *const atoms[] = { "a", "a", "a", "b", "g.c", "g.d", "2", "3", "0.1", "-4" };
    static const char *const operators[] = { "+", "-", "*", "/", "//", "%", "**", "and", "or" };
    static const char *const openings[] = { "(", "(", "(", "-(", "abs(", "min(2, " };
    if (depth == 0 || rng_unit(rng) < 0.3) {
        buf_adds(out, pick(rng, atoms, ARRAY_LEN(atoms)));
        return;
    }
    buf_adds(out, pick(rng, openings, ARRAY_LEN(openings)));
    add_random_number(out, rng, depth - 1);
    buf_addf(out, " %s ", pick(rng, operators, ARRAY_LEN(operators)));
    add_random_number(out, rng, depth - 1);
    buf_addc(out, ')');
}

static void add_random_condition(struct buf *out, struct rng *rng)
{
    static const char *const relations[] = { " < ", " <= ", " > ", " >= ", " == ", " != " };
    static const char *const joints[] = { " and ", " or ", " and not ", " or opt == 'adam' and " };
    buf_adds(out, "\"a < 14 and ");
    for (uint64_t left = 1 + rng_up_to(rng, 2); left > 0; left--) {
        add_random_number(out, rng, 2);
        buf_adds(out, pick(rng, relations, ARRAY_LEN(relations)));
        add_random_number(out, rng, 1);
        buf_adds(out, left > 1 ? pick(rng, joints, ARRAY_LEN(joints)) : "\"");
    }
}

TEST(a_grid_is_the_whole_grid_less_the_points_that_fail)
{
    SWEEP whole = open_sweep("grid", NESTED, "null");
    run(&whole, flat, SIZE_MAX);
    for (int64_t seed = 0; seed < 400; seed++) {
        struct rng rng = rng_for(seed, 0, "");
        AUTO(buf_free) struct buf text = { 0 };
        add_random_condition(&text, &rng);
        SWEEP sweep = open_with("grid", NESTED, buf_str(&text), "");
        AUTO_JSON json_t *expected = json_array();
        for (size_t i = 0; i < json_array_size(whole.trials); i++)
            if (constraint_allows(sweep.spec->space.constraint, json_array_get(whole.trials, i)))
                json_array_append(expected, json_array_get(whole.trials, i));
        if (sweep.status == 0)
            run(&sweep, flat, SIZE_MAX);
        if (!json_equal(sweep.trials, expected))
            fail_msg("%s gives %zu points, not %zu", buf_str(&text), json_array_size(sweep.trials),
                     json_array_size(expected));
    }
}

/* `k` cannot vary, so the models have no dimension for it. */
TEST(every_method_keeps_to_a_constraint_on_conditional_parameters)
{
    const char *parameters = NESTED ", k: {value: 2, when: {opt: adam}}, x: {min: 0.0, max: 1.0}";
    for (int64_t seed = 0; seed < 24; seed++) {
        struct rng rng = rng_for(seed, 0, "");
        AUTO(buf_free) struct buf text = { 0 };
        add_random_condition(&text, &rng);
        AUTO_FREE char *both = xasprintf("[x * k < 0.5 - a / 40, %s]", buf_str(&text));
        SWEEP grid = open_with("grid", NESTED, buf_str(&text), "");
        SWEEP sweep = open_with(samplers[seed % 4], parameters, both, "");
        assert_int_equal(sweep.status, grid.status);
        if (sweep.status < 0)
            continue;
        run(&sweep, value_of_x, 13);
        assert_int_equal(count_distinct(sweep.trials), 13);
    }
}

TEST(large_grids_are_counted_without_listing_them)
{
    static const struct {
        const char *constraint;
        int64_t count;
    } grids[] = {
        { "a % b == 0", 7069 * INT64_C(1000000000000) },
        { "a < b < c", 166167000 * INT64_C(1000000000) }, /* 1000 choose 3 */
        { "a + b + c + d + e + f <= 100", 1192052400 },   /* 100 choose 6 */
        { "a * b * c * d * e * f == 64", 462 },           /* 11 choose 5 */
        { "[a == 1, b > 998, c == d, e + f == 3]", 4000 },
    };
    for (size_t i = 0; i < ARRAY_LEN(grids); i++) {
        SWEEP sweep =
            open_sweep("grid", "a: &n {min: 1, max: 1000}, b: *n, c: *n, d: *n, e: *n, f: *n",
                       grids[i].constraint);
        assert_int_equal(task_source_remaining(sweep.source, 0), grids[i].count);
        sweep.cursor = grids[i].count - 2;
        run(&sweep, flat, 5);
        assert_int_equal(count_distinct(sweep.trials), 2);
    }
}

TEST(a_grid_that_cannot_be_counted_is_refused_but_can_be_sampled)
{
    const char *parameters = "a: &n {min: 1, max: 1000000000}, b: *n";
    SWEEP grid = open_with("grid", parameters, "(a + b) % 2 == 0", "");
    assert_contains(grid.err.message, "too large to count the combinations that satisfy `(a + b)");
    SWEEP sampled = open_sweep("sobol", parameters, "(a + b) % 2 == 0");
    run(&sampled, flat, 20);
    assert_int_equal(count_distinct(sampled.trials), 20);
}

TEST(members_of_values_and_odd_names_can_be_named)
{
    SWEEP sweep = open_sweep("grid",
                             "batch-size: {values: [1, 2]}, layers: {values: [[8], [8, 4]]},"
                             "net: {values: [{n: 1, k: {m: 5}}, {n: 2, k: {m: 6}}]}",
                             "batch-size == len(layers) == net.n and net.k.m > layers[-1]");
    run(&sweep, flat, SIZE_MAX);
    assert_json(
        sweep.trials,
        "[{\"batch-size\": 2, \"layers\": [8, 4], \"net\": {\"n\": 2, \"k\": {\"m\": 6}}}]");
}

TEST(a_clause_about_an_inactive_parameter_does_not_apply)
{
    const char *parameters = "opt: {values: [sgd, adam]}, m: {values: [1, 2], when: {opt: sgd}}";
    SWEEP sweep = open_sweep("grid", parameters, "m > 1");
    run(&sweep, flat, SIZE_MAX);
    assert_json(sweep.trials, "[{\"opt\": \"sgd\", \"m\": 2}, {\"opt\": \"adam\"}]");
}

TEST(a_finite_space_runs_out_when_its_allowed_points_do)
{
    static const struct {
        const char *parameters, *constraint;
        size_t count;
    } spaces[] = {
        { HEADS, "width % heads == 0", 7 },
        { "a: &n {min: 1, max: 100000}, b: *n", "a * b == 1024", 11 },
        { "n: {min: 1, max: 12}, opt: {values: [sgd, adam]},"
          "m: {min: 0.0, max: 1.0, when: {opt: sgd}}",
          "opt == 'adam' and m < 0.5", 12 },
    };
    for (size_t m = 1; m < ARRAY_LEN(samplers); m++) {
        for (size_t i = 0; i < ARRAY_LEN(spaces); i++) {
            SWEEP sweep = open_sweep(samplers[m], spaces[i].parameters, spaces[i].constraint);
            run(&sweep, flat, 50);
            assert_int_equal(json_array_size(sweep.trials), spaces[i].count);
            assert_int_equal(count_distinct(sweep.trials), spaces[i].count);
        }
    }
}

TEST(one_that_nothing_satisfies_is_an_error)
{
    static const struct example constraints[] = {
        { "n > 9", "5:13: constraint: no combination of the parameters' values satisfies `n > 9`" },
        { "[x > 0, n > 5, n < 3]", "satisfies `n > 5` and `n < 3`; change" },
        { "x + y > 2.5", "no combination of the parameters' values satisfies `x + y > 2.5`" },
        { "x < y and y < x", "a long search found no values that satisfy `x < y` and `y < x`" },
        { "1 / (n - n) > 0", "(`1 / (n - n) > 0` divides by zero for {\"n\": " },
        { "x > 0 and 1 > 2", "satisfies `x > 0` and `1 > 2`" },
    };
    for (size_t i = 0; i < ARRAY_LEN(constraints); i++) {
        SWEEP sweep = open_with(samplers[i % ARRAY_LEN(samplers)], PLANE ", n: {min: 1, max: 9}",
                                constraints[i].input, "");
        assert_int_equal(sweep.status, -1);
        assert_contains(sweep.err.message, constraints[i].output);
    }
}

TEST(mistakes_in_the_file_are_refused)
{
    static const struct example mistakes[] = {
        { "x + y == 1", "x is continuous, so a sample never satisfies `x + y == 1` exactly" },
        { "[x < 1, z < 1]", "at character 1, z is not a parameter" },
        { "{x: 1}", "expected a condition" },
        { "[]", "expected a condition" },
        { "seed > 1\nrepeats: {seed: [1, 2]}", "seed is not a parameter" },
    };
    assert_all_refused("command: a\nparameters: {" PLANE "}\nconstraint: ", mistakes,
                       ARRAY_LEN(mistakes));
    assert_refused("command: a\nconstraint: x < 1", NULL, "there are no parameters");
}

TEST(what_is_left_out_unexpectedly_gets_a_warning)
{
    static const struct example constraints[] = {
        { "6 % n == 0", "`6 % n == 0` divides by zero for {\"n\": 0}, so such combinations are" },
        { "opt != 'sdg'", "opt is never 'sdg'; did you mean 'sgd'?" },
        { "opt in ['sgd', 'lion']", "opt is never 'lion'; write one of its values" },
        { "n == 0 or 6 % n == 0", NULL },
        { "[n != 0, 6 % n == 0]", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(constraints); i++) {
        SWEEP sweep = open_sweep("grid", "n: {min: 0, max: 4}, opt: {values: [sgd, adam]}",
                                 constraints[i].input);
        assert_int_equal(sweep.spec->warnings.len, constraints[i].output != NULL);
        if (constraints[i].output)
            assert_contains(sweep.spec->warnings.items[0], constraints[i].output);
    }
}

TEST(try_first_is_completed_within_the_constraint_or_skipped)
{
    for (int is_grid = 0; is_grid < 2; is_grid++) {
        SWEEP sweep =
            open_with(is_grid ? "grid" : "sobol", HEADS, "width % heads == 0 and heads > 2",
                      "try_first: [{width: 8, heads: 3}, {width: 8}]");
        assert_contains(sweep.spec->warnings.items[0], "{\"width\": 8, \"heads\": 3} is skipped");
        run(&sweep, flat, SIZE_MAX);
        assert_json(json_array_get(sweep.trials, 0), "{\"width\": 8, \"heads\": 4}");
        assert_int_equal(json_array_size(sweep.trials), 4);
        assert_int_equal(count_distinct(sweep.trials), 4);
    }
}

TEST(one_that_rules_out_nothing_changes_no_draw)
{
    for (size_t m = 0; m < ARRAY_LEN(samplers); m++) {
        SWEEP with = open_sweep(samplers[m], PLANE "," HEADS, "x < 2 and width > heads");
        SWEEP without = open_sweep(samplers[m], PLANE "," HEADS, "null");
        run(&with, flat, 14);
        run(&without, flat, 14);
        assert_true(json_equal(with.trials, without.trials));
    }
}

TEST(random_draws_keep_their_distribution_within_the_constraint)
{
    SWEEP sweep =
        open_sweep("random", PLANE ", k: {values: [0, 1, 2], probabilities: [.1, .3, .6]}",
                   "x < y / 10 and k < 2");
    run(&sweep, flat, 2000);
    assert_true(fabs(mean_of(sweep.trials, "y") - 2.0 / 3) < 0.02);
    assert_true(fabs(mean_of(sweep.trials, "k") - 0.75) < 0.04);
}

TEST(sobol_takes_the_allowed_points_of_its_sequence)
{
    SWEEP with = open_sweep("sobol", PLANE, "x < y");
    SWEEP without = open_sweep("sobol", PLANE, "null");
    run(&with, flat, 32);
    run(&without, flat, 128);
    for (size_t i = 0, found = 0; found < 32; i++) {
        const json_t *params = json_array_get(without.trials, i);
        if (number(params, "x") < number(params, "y"))
            assert_true(json_equal(params, json_array_get(with.trials, found++)));
    }
}

TEST(a_rare_region_is_sampled_all_over)
{
    static const struct {
        const char *constraint;
        double mean; /* of x */
    } regions[] = {
        { "abs(x - y) < 1e-7", 0.5 },
        { "x + y + z < 0.004", 0.001 },
        { "n % 4096 == 0 and x * n < 4096 * 256 and x > 0.999999", 1 },
    };
    for (size_t i = 0; i < ARRAY_LEN(regions); i++) {
        SWEEP sweep =
            open_sweep("random", PLANE ", z: {min: 0.0, max: 1.0}, n: {min: 1, max: 1000000}",
                       regions[i].constraint);
        run(&sweep, flat, 200);
        assert_int_equal(count_distinct(sweep.trials), 200);
        assert_true(fabs(mean_of(sweep.trials, "x") / regions[i].mean - 1) < 0.2);
    }
}

/* Under x + y <= 1, the least is 0, at (0.55, 0.45). */
static double bowl_beyond_the_boundary(const json_t *params)
{
    return pow(number(params, "x") - 0.9, 2) + pow(number(params, "y") - 0.8, 2) - 0.245;
}

/* The least is 0, at 720 and 24. */
static double divisible_bowl(const json_t *params)
{
    return pow(number(params, "w") / 720 - 1, 2) + pow(number(params, "h") / 24 - 1, 2) / 4;
}

static double bowl_on_the_diagonal(const json_t *params)
{
    return pow(number(params, "x") - 0.3, 2) + pow(number(params, "y") - 0.3, 2);
}

static double bowl_in_a_corner(const json_t *params)
{
    return pow(number(params, "x") * 100 - 0.3, 2) + pow(number(params, "y") * 100 - 0.2, 2);
}

TEST(the_models_find_the_best_allowed_point)
{
    static const struct {
        const char *parameters, *constraint;
        double (*loss)(const json_t *);
        double bounds[2]; /* for tpe and bayes */
    } problems[] = {
        { PLANE, "x + y <= 1", bowl_beyond_the_boundary, { 3e-3, 3e-4 } },
        { "w: {min: 64, max: 2048}, h: {min: 8, max: 64}",
          "w % (h * 2) == 0",
          divisible_bowl,
          { 5e-3, 1e-3 } },
        { PLANE, "x + y < 0.01", bowl_in_a_corner, { 2e-3, 1e-4 } },
        { PLANE, "abs(x - y) < 1e-5", bowl_on_the_diagonal, { 1e-4, 1e-5 } },
    };
    for (size_t i = 0; i < ARRAY_LEN(problems); i++) {
        for (size_t m = 0; m < 2; m++) {
            SWEEP sweep =
                open_sweep(samplers[2 + m], problems[i].parameters, problems[i].constraint);
            double best = run(&sweep, problems[i].loss, 40);
            if (!(best < problems[i].bounds[m]))
                fail_msg("%s reaches only %g under %s", samplers[2 + m], best,
                         problems[i].constraint);
            assert_int_equal(count_distinct(sweep.trials), 40);
        }
    }
}

TEST(a_new_source_goes_on_with_the_same_trials)
{
    for (size_t m = 0; m < ARRAY_LEN(samplers); m++) {
        SWEEP first = open_sweep(samplers[m], PLANE, "x + y <= 0.5");
        SWEEP second = open_sweep(samplers[m], PLANE, "x + y <= 0.5");
        run(&first, bowl_beyond_the_boundary, 13);
        for (; second.cursor < 12; second.cursor++) {
            const json_t *params = json_array_get(first.trials, (size_t)second.cursor);
            task_source_tell(second.source,
                             &(struct trial){ second.cursor + 1, params, TRIAL_SCORED,
                                              .value = bowl_beyond_the_boundary(params) });
        }
        AUTO_JSON json_t *next = task_source_next(second.source, &second.cursor);
        assert_true(json_equal(next, json_array_get(first.trials, 12)));
    }
}

TEST(earlier_trials_that_break_it_neither_count_nor_guide)
{
    for (int is_grid = 0; is_grid < 2; is_grid++) {
        SWEEP sweep = open_sweep(is_grid ? "grid" : "bayes", HEADS, "width % heads == 0");
        AUTO_JSON json_t *broken = json_pack("{si si}", "width", 8, "heads", 3);
        AUTO_JSON json_t *allowed = json_pack("{si si}", "width", 8, "heads", 4);
        int64_t predictable = task_source_count_predictable(sweep.source);
        task_source_tell(sweep.source, &(struct trial){ -1, broken, .state = TRIAL_SCORED });
        assert_int_equal(task_source_count_predictable(sweep.source), predictable);
        task_source_tell(sweep.source, &(struct trial){ 1, broken, .inherited = true });
        task_source_tell(sweep.source, &(struct trial){ 2, allowed, .inherited = true });
        assert_int_equal(task_source_remaining(sweep.source, 0), 6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_is_the_whole_grid_less_the_points_that_fail),
        cmocka_unit_test(every_method_keeps_to_a_constraint_on_conditional_parameters),
        cmocka_unit_test(large_grids_are_counted_without_listing_them),
        cmocka_unit_test(a_grid_that_cannot_be_counted_is_refused_but_can_be_sampled),
        cmocka_unit_test(members_of_values_and_odd_names_can_be_named),
        cmocka_unit_test(a_clause_about_an_inactive_parameter_does_not_apply),
        cmocka_unit_test(a_finite_space_runs_out_when_its_allowed_points_do),
        cmocka_unit_test(one_that_nothing_satisfies_is_an_error),
        cmocka_unit_test(mistakes_in_the_file_are_refused),
        cmocka_unit_test(what_is_left_out_unexpectedly_gets_a_warning),
        cmocka_unit_test(try_first_is_completed_within_the_constraint_or_skipped),
        cmocka_unit_test(one_that_rules_out_nothing_changes_no_draw),
        cmocka_unit_test(random_draws_keep_their_distribution_within_the_constraint),
        cmocka_unit_test(sobol_takes_the_allowed_points_of_its_sequence),
        cmocka_unit_test(a_rare_region_is_sampled_all_over),
        cmocka_unit_test(the_models_find_the_best_allowed_point),
        cmocka_unit_test(a_new_source_goes_on_with_the_same_trials),
        cmocka_unit_test(earlier_trials_that_break_it_neither_count_nor_guide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
