#include "fake_workers.h"

#include "engine/resources/rightsizing.h"
#include "engine/resources/worker_usage.h"

#define GPU "resources: {gpu: 1}"

static void send_gpu_percent(struct fixture *fixture, int64_t percent, int seconds)
{
    for (int i = 0; i < seconds; i++) {
        fake_sample(fixture, 1, (struct usage){ percent, GIB, 10 * GIB, 500, GIB, USAGE_UNKNOWN });
        fake_wait(fixture, SECOND_MS);
    }
}

static size_t count_warnings(const struct fixture *fixture)
{
    AUTO(strlist_free) struct strlist warnings = { 0 };
    worker_usage_list_warnings(&fixture->engine, fixture->now_ms, &warnings);
    return warnings.len;
}

TEST(a_gpu_that_stays_idle_draws_a_warning_until_it_works)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, GPU);
    send_gpu_percent(fixture, 0, 59);
    send_gpu_percent(fixture, 50, 1);
    send_gpu_percent(fixture, 0, 59);
    assert_int_equal(count_warnings(fixture), 0);
    send_gpu_percent(fixture, 1, 3);
    assert_int_equal(count_warnings(fixture), 1);
    assert_true(fake_has_event(fixture, "worker 1 has left its GPU idle for 1m"));
    send_gpu_percent(fixture, 50, 1);
    assert_int_equal(count_warnings(fixture), 0);
}

TEST(an_unknown_reading_is_neither_idle_nor_part_of_the_mean)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, GPU);
    send_gpu_percent(fixture, 80, 1);
    send_gpu_percent(fixture, USAGE_UNKNOWN, 200);
    assert_int_equal(count_warnings(fixture), 0);
    assert_true(worker_usage_mean_gpu_percent(&fixture->engine.run.usage) == 80);
}

TEST(an_old_reading_is_unknown)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, GPU);
    send_gpu_percent(fixture, 80, 1);
    assert_int_equal(worker_usage_of(fixture->engine.workers[0], fixture->now_ms).gpu_percent, 80);
    fake_wait(fixture, 20 * SECOND_MS);
    assert_int_equal(worker_usage_of(fixture->engine.workers[0], fixture->now_ms).gpu_percent,
                     USAGE_UNKNOWN);
}

TEST(an_exhausted_budget_starts_no_trial_and_lets_the_running_finish)
{
    static const char *const budgets[] = { "budget: {gpu_hours: 4}", "budget: {time: 1h}" };
    for (size_t i = 0; i < ARRAY_LEN(budgets); i++) {
        AUTO_FREE char *keys = xasprintf("parallel: 2\nresources: {gpu: 2}\n%s", budgets[i]);
        AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, keys);
        fake_wait(fixture, 59 * MINUTE_MS);
        fake_exit(fixture, 1, 0);
        fake_wait(fixture, MINUTE_MS);
        assert_int_equal(fixture->engine.run.gpu_ms, 4 * HOUR_MS);
        fake_exit(fixture, 2, 0);
        fake_exit(fixture, 3, 0);
        assert_int_equal(fixture->engine.run.last_task, 3);
        assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
    }
}

TEST(advice_comes_only_where_the_request_was_far_too_large)
{
    static const struct {
        const char *resources;
        int64_t gpu_percent, gpu_bytes, millicpus, bytes;
        const char *advice;
    } cases[] = {
        { "gpu: 1, cpu: 4, memory: 4Gi", 70, GIB, 2000, 2 * GIB, NULL },
        { "gpu: 1", 10, GIB, 1000, GIB, "resources.gpu=auto" },
        { "gpu: 1", 10, 9 * GIB, 1000, GIB, "loading data" },
        { "gpu: 1", 0, 0, 1000, GIB, "uses CUDA" },
        { "gpu: 2", 30, GIB, 1000, GIB, "ask for fewer" },
        { "cpu: 16", 0, 0, 900, GIB, "resources.cpu=2" },
        { "memory: 64Gi", 0, 0, 900, GIB, "resources.memory=2176Mi" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *keys = xasprintf("resources: {%s}", cases[i].resources);
        AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, keys);
        struct usage_totals totals = {
            10 * cases[i].gpu_percent, 10,       10 * cases[i].millicpus, 10,
            cases[i].gpu_bytes,        10 * GIB, cases[i].bytes
        };
        AUTO(strlist_free) struct strlist advice = { 0 };
        rightsizing_list(fixture->spec, &totals, &advice);
        assert_int_equal(advice.len, cases[i].advice != NULL);
        if (cases[i].advice)
            assert_contains(advice.items[0], cases[i].advice);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_gpu_that_stays_idle_draws_a_warning_until_it_works),
        cmocka_unit_test(an_unknown_reading_is_neither_idle_nor_part_of_the_mean),
        cmocka_unit_test(an_old_reading_is_unknown),
        cmocka_unit_test(an_exhausted_budget_starts_no_trial_and_lets_the_running_finish),
        cmocka_unit_test(advice_comes_only_where_the_request_was_far_too_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
