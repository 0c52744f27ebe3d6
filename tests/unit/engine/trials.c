#include "fake_workers.h"

#include <inttypes.h>
#include <math.h>

#include "engine/batch/trials.h"

#define GRID "command: a ${args}\nparameters: {x: {values: [1, 2, 3, 4]}}\nretries: 0\n"
#define SEEDS "repeats: {seed: [0, 1, 2]}\n"
#define FAILS (-1.0)

/* The loss by x - 1 and seed. */
typedef double losses[4][3];

static const losses lucky_first = { { 1, 8, 9 }, { 3, 4, 5 }, { 2, 7, 6 }, { 4, 0, 0.5 } };

static struct task *first_running(const struct fixture *fixture)
{
    for (size_t i = 0; i < fixture->engine.task_count; i++)
        if (fixture->engine.tasks[i]->row.state == TASK_RUNNING)
            return fixture->engine.tasks[i];
    return NULL;
}

static void report_and_exit(struct fixture *fixture, int64_t task, double loss)
{
    AUTO_FREE char *line = xasprintf("loss=%g\n", loss);
    fake_print(fixture, task, line);
    fake_exit(fixture, task, loss == FAILS);
}

/* Runs tasks until none is left, each for a second, and returns their x and seed in order. */
static char *run_to_end(struct fixture *fixture, const losses table)
{
    struct buf order = { 0 };
    fake_run_until_idle(fixture);
    for (const struct task *task; (task = first_running(fixture));) {
        AUTO_JSON json_t *params = json_loads(task->row.params, 0, NULL);
        int64_t x = json_get_int(params, "x");
        int64_t seed = json_get_int(params, "seed");
        buf_addf(&order, "%s%" PRId64 ".%" PRId64, order.len ? " " : "", x, seed);
        fixture->now_ms += SECOND_MS;
        report_and_exit(fixture, task->row.id, table[x - 1][seed]);
    }
    assert_false(engine_is_active(&fixture->engine));
    return buf_steal(&order);
}

TEST(the_keys_decide_what_runs_and_what_wins)
{
    const struct {
        const char *keys;
        const losses *table;
        const char *order;
        int64_t best_task;
        double best_value;
    } cases[] = {
        { LOSS, &lucky_first, "1.0 1.1 1.2 2.0 2.1 2.2 3.0 3.1 3.2 4.0 4.1 4.2", 10, 1.5 },
        { LOSS "run_cap: 2", &lucky_first, "1.0 1.1 1.2 2.0 2.1 2.2", 4, 4 },
        { LOSS "budget: {time: 4s}", &lucky_first, "1.0 1.1 1.2 2.0 2.1 2.2", 4, 4 },
        { "metric: {name: loss, target: 4}", &lucky_first, "1.0 1.1 1.2 2.0 2.1 2.2", 4, 4 },
        { LOSS "try_first: [{x: 3}]\nrun_cap: 2", &lucky_first, "3.0 3.1 3.2 1.0 1.1 1.2", 1, 5 },

        /* No trial wins by losing a repeat, and a trial that fails counts once. */
        { LOSS "run_cap: 3", &(const losses){ { 0, NAN, 0 }, { 0, 0, FAILS }, { 9, 9, 9 } },
          "1.0 1.1 1.2 2.0 2.1 2.2 3.0 3.1 3.2", 7, 9 },
        { LOSS "budget: {failures: 2}",
          &(const losses){ { FAILS, FAILS, FAILS }, { FAILS, FAILS, FAILS } },
          "1.0 1.1 1.2 2.0 2.1 2.2", 0, NAN },

        { LOSS "confirm: 2", &lucky_first, "1.0 2.0 3.0 4.0 1.1 1.2 3.1 3.2", 3, 5 },
        { LOSS "confirm: 9\nrun_cap: 2", &lucky_first, "1.0 2.0 1.1 1.2 2.1 2.2", 2, 4 },
        { LOSS "confirm: 3", &(const losses){ { 3, 3, 3 }, { 1, 1, 1 }, { 4 }, { 2, 2, 2 } },
          "1.0 2.0 3.0 4.0 2.1 2.2 4.1 4.2 1.1 1.2", 2, 1 },

        /* The search leaves time for the finalists, and none begins once there is no more. */
        { LOSS "confirm: 1\nbudget: {time: 5s}", &lucky_first, "1.0 2.0 1.1 1.2", 1, 6 },
        { LOSS "confirm: 2\nbudget: {time: 8s}", &lucky_first, "1.0 2.0 3.0 1.1 1.2 3.1 3.2", 3,
          5 },
        { LOSS "confirm: 1\nbudget: {time: 2s}", &lucky_first, "1.0 1.1 1.2", 1, 6 },
        { LOSS "confirm: 1\nbudget: {time: 1s}", &lucky_first, "1.0", 1, 1 },
        { LOSS "confirm: 1\nbudget: {failures: 1}", &(const losses){ { 1, 2, 3 }, { FAILS } },
          "1.0 2.0 1.1 1.2", 1, 2 },

        /* One run that reaches the target ends the search only if its mean does too. */
        { "metric: {name: loss, target: 4}\nconfirm: 1", &lucky_first, "1.0 1.1 1.2 2.0 2.1 2.2", 4,
          4 },

        /* A finalist whose mean misses `require` is replaced. */
        { LOSS "confirm: 1\nrequire: loss < 5.5", &lucky_first, "1.0 2.0 3.0 4.0 1.1 1.2 3.1 3.2",
          3, 5 },

        /* A finalist that fails is not replaced, and no trial wins on one run. */
        { LOSS "confirm: 2", &(const losses){ { 1, FAILS, 1 }, { 2, 2, NAN }, { 3 }, { 4 } },
          "1.0 2.0 3.0 4.0 1.1 1.2 2.1 2.2", 0, NAN },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *text = xasprintf(GRID SEEDS "%s", cases[i].keys);
        AUTO(fixture_free) struct fixture *fixture = fixture_from_file(text, 1);
        AUTO_FREE char *order = run_to_end(fixture, *cases[i].table);
        assert_string_equal(order, cases[i].order);
        for (int restarts = 0; restarts < 2; restarts++, fixture_restart(fixture)) {
            struct best_result best = engine_best(&fixture->engine);
            assert_int_equal(best.task, cases[i].best_task);
            assert_true(!best.task || best.value == cases[i].best_value);
            assert_int_equal(engine_count_uncreated(&fixture->engine), 0);
        }
    }
}

TEST(every_method_runs_each_configuration_once_with_each_seed)
{
    static const char *const methods[] = { "grid", "random", "sobol", "tpe", "bayes" };
    for (size_t i = 0; i < ARRAY_LEN(methods); i++) {
        AUTO_FREE char *text = xasprintf(GRID SEEDS LOSS "parallel: 2\nmethod: %s", methods[i]);
        AUTO(fixture_free) struct fixture *fixture = fixture_from_file(text, 1);
        AUTO_FREE char *order = run_to_end(fixture, lucky_first);
        assert_int_equal(fixture->engine.run.last_task, 12);
        assert_true(engine_best(&fixture->engine).value == 1.5);
    }
}

/* The first seed alone would lead the search to 0, and the last to 1. */
TEST(the_search_learns_from_the_means)
{
    AUTO(fixture_free)
    struct fixture *fixture =
        fixture_from_file("command: a ${args}\nparameters: {x: {min: 0.0, max: 1.0}}\nmethod: "
                          "bayes\nrun_cap: 14\n" SEEDS LOSS,
                          1);
    fake_run_until_idle(fixture);
    for (struct task *task; engine_is_active(&fixture->engine);) {
        struct task_source *source = fixture->source;
        if (!(task = first_running(fixture))) {
            struct suggest_job *job =
                task_source_start_job(source, fixture->engine.run.batch.cursor);
            suggest_job_solve(job);
            task_source_finish_job(source, job);
            suggest_job_free(job);
            fake_run_until_idle(fixture);
            continue;
        }
        AUTO_JSON json_t *params = json_loads(task->row.params, 0, NULL);
        double x = json_get_real(params, "x");
        double tilt = 1 - (double)json_get_int(params, "seed");
        report_and_exit(fixture, task->row.id, 5 + pow(x - 0.4, 2) + 2 * tilt * x);
    }
    assert_int_equal(fixture->engine.run.last_task, 3 * 14);
    assert_true(engine_best(&fixture->engine).value < 5 + pow(0.01, 2));
}

TEST(a_run_fails_if_every_trial_has_a_repeat_that_diverged)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_from_file(GRID SEEDS LOSS "run_cap: 2", 1);
    free(run_to_end(fixture, (const losses){ { 1, NAN, 1 }, { NAN, 2, 2 } }));
    assert_int_equal(fixture->engine.run.state, RUN_FAILED);
    assert_contains(fixture->engine.run.reason, "diverged in some repeat");
}

TEST(a_trial_that_diverged_unrepeated_does_not_fail_a_run_without_finalists)
{
    AUTO(fixture_free)
    struct fixture *fixture = fixture_from_file(GRID SEEDS LOSS "confirm: 1\nrequire: loss < 0", 1);
    free(run_to_end(fixture, (const losses){ { 1 }, { NAN }, { 3 }, { 4 } }));
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
}

/* Each task takes a minute, except that the first four may be bad and short, so that the later ones
 * do not end together. */
static void run_in_parallel(struct fixture *fixture, bool is_staggered)
{
    fake_run_until_idle(fixture);
    for (const struct task *task; (task = first_running(fixture));) {
        int64_t id = task->row.id;
        bool is_short = is_staggered && id <= 4;
        int64_t end_ms = task->row.started_ms + (is_short ? id * MINUTE_MS / 4 : MINUTE_MS);
        fake_wait(fixture, end_ms - fixture->now_ms);
        report_and_exit(fixture, id, is_short ? 99 : (double)(id * 7 % 31));
    }
}

TEST(confirm_fits_in_the_budget_and_the_search_gets_the_rest)
{
    static const char *const budgets[] = { "time: 30m", "gpu_hours: 2" };
    for (size_t i = 0; i < 2 * ARRAY_LEN(budgets); i++) {
        AUTO_FREE char *text = xasprintf(
            "command: a ${args}\nparameters: {x: {min: 0.0, max: 1.0}}\nmethod: random\n" LOSS
            "repeats: {seed: [0, 1, 2, 3, 4]}\nconfirm: 3\nparallel: 4\nresources: {gpu: 1}\n"
            "budget: {%s}",
            budgets[i / 2]);
        AUTO(fixture_free) struct fixture *fixture = fixture_from_file(text, 1);
        run_in_parallel(fixture, i % 2);
        const struct engine *engine = &fixture->engine;
        assert_int_equal(engine->run.state, RUN_SUCCEEDED);
        assert_int_equal(trial_table_totals(engine->batch.trials)->complete, 3);
        if (i / 2 == 0)
            assert_in_range(engine->run.elapsed_ms, 28 * MINUTE_MS, 30 * MINUTE_MS);
        else
            assert_in_range(engine->run.gpu_ms, 112 * MINUTE_MS, 120 * MINUTE_MS);
    }
}

TEST(require_goes_by_the_means)
{
    AUTO(fixture_free)
    struct fixture *fixture = fixture_from_file(GRID SEEDS LOSS "require: loss > 3.5", 1);
    free(run_to_end(fixture, lucky_first));
    assert_int_equal(engine_best(&fixture->engine).task, 4);
}

TEST(a_retry_completes_a_trial)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_from_file(GRID SEEDS LOSS "run_cap: 2", 1);
    free(run_to_end(fixture, (const losses){ { 1, FAILS, 1 }, { 2, 2, 2 } }));
    assert_int_equal(engine_best(&fixture->engine).task, 4);
    fixture_resume(fixture, true);
    AUTO_FREE char *order = run_to_end(fixture, (const losses){ { 0, 1, 0 } });
    assert_string_equal(order, "1.1");
    assert_int_equal(engine_best(&fixture->engine).task, 1);
}

TEST(the_finalists_are_chosen_only_when_every_trial_has_ended)
{
    AUTO(fixture_free)
    struct fixture *fixture = fixture_from_file(GRID SEEDS LOSS "confirm: 1\nparallel: 4", 1);
    fake_run_until_idle(fixture);
    assert_int_equal(trials_count_deferred(&fixture->engine), 2);
    for (int64_t task = 1; task <= 3; task++)
        report_and_exit(fixture, task, (double)task);
    assert_int_equal(fixture->engine.run.last_task, 4);
    assert_int_equal(engine_best(&fixture->engine).task, 1);
    report_and_exit(fixture, 4, 0);
    assert_string_equal(fake_running_task(fixture, 5)->row.params, "{\"x\": 4, \"seed\": 1}");
    assert_string_equal(fake_running_task(fixture, 6)->row.params, "{\"x\": 4, \"seed\": 2}");
}

/* Reports the loss at three steps, unless the task is told to stop. */
static void train(struct fixture *fixture, int64_t id, double loss)
{
    const struct task *task = fake_running_task(fixture, id);
    for (int step = 1; step <= 3 && !task->row.pruning; step++) {
        AUTO_FREE char *line = xasprintf("epoch=%d loss=%g\n", step, loss);
        fake_print(fixture, id, line);
    }
    fake_end(fixture, id,
             (struct ending){ .outcome = task->row.pruning ? OUTCOME_CANCELLED : OUTCOME_EXITED });
    fake_run_until_idle(fixture);
}

TEST(early_stopping_judges_only_the_first_repeats)
{
    AUTO(fixture_free)
    struct fixture *fixture = fixture_from_file(
        GRID SEEDS LOSS "run_cap: 3\nearly_terminate: {type: hyperband, min_iter: 1}", 1);
    fake_run_until_idle(fixture);
    static const double reported[] = { 5, 99, 1, 6, 4, 3, 2 };
    for (size_t i = 0; i < ARRAY_LEN(reported); i++)
        train(fixture, (int64_t)i + 1, reported[i]);
    assert_false(engine_is_active(&fixture->engine));
    assert_int_equal(fixture->engine.run.counts[TASK_SUCCEEDED], 6);
    assert_int_equal(fixture_row(fixture, 4)->state, TASK_PRUNED);
    assert_string_equal(fixture_row(fixture, 5)->params, "{\"x\": 3, \"seed\": 0}");
    assert_true(engine_best(&fixture->engine).value == 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_keys_decide_what_runs_and_what_wins),
        cmocka_unit_test(every_method_runs_each_configuration_once_with_each_seed),
        cmocka_unit_test(the_search_learns_from_the_means),
        cmocka_unit_test(a_run_fails_if_every_trial_has_a_repeat_that_diverged),
        cmocka_unit_test(a_trial_that_diverged_unrepeated_does_not_fail_a_run_without_finalists),
        cmocka_unit_test(confirm_fits_in_the_budget_and_the_search_gets_the_rest),
        cmocka_unit_test(require_goes_by_the_means),
        cmocka_unit_test(a_retry_completes_a_trial),
        cmocka_unit_test(the_finalists_are_chosen_only_when_every_trial_has_ended),
        cmocka_unit_test(early_stopping_judges_only_the_first_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
