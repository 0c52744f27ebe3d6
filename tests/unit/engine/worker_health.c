#include "fake_workers.h"

/* Worker 1 fails tasks 1, 3 and 4, while worker 2 is busy with task 2. */
static struct fixture *start_with_quarantined_worker(void)
{
    struct fixture *fixture = fake_start(4, 1, "parallel: 2\nretries: 1");
    fake_exit(fixture, 1, 1);
    fake_exit(fixture, 3, 1);
    fake_exit(fixture, 4, 1);
    fake_wait(fixture, SECOND_MS);
    return fixture;
}

TEST(a_quarantined_worker_keeps_working_but_leaves_one_failure_to_another)
{
    AUTO(fixture_free) struct fixture *fixture = start_with_quarantined_worker();
    fake_wait(fixture, SECOND_MS);
    fake_exit(fixture, 3, 1);
    fake_exit(fixture, 4, 1);
    fake_wait(fixture, HOUR_MS);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_PENDING);
    assert_int_equal(fixture->engine.run.counts[TASK_FAILED], 2);
}

TEST(a_success_elsewhere_retires_the_worker_and_refunds_its_failures)
{
    AUTO(fixture_free) struct fixture *fixture = start_with_quarantined_worker();
    fake_exit(fixture, 2, 0);
    fake_exit(fixture, 1, 0);
    assert_int_equal(fake_count_actions(fixture, ACTION_AVOID_WORKER), 1);
    fake_exit(fixture, 3, 0);
    assert_null(engine_worker(&fixture->engine, 1));
    for (int64_t task = 1; task <= 4; task++)
        assert_int_equal(fixture_row(fixture, task)->failures, 0);
}

TEST(a_task_that_fails_on_two_workers_counts_against_neither)
{
    AUTO(fixture_free) struct fixture *fixture = start_with_quarantined_worker();
    fake_exit(fixture, 2, 0);
    fake_exit(fixture, 1, 1);
    fake_exit(fixture, 3, 0);
    fake_exit(fixture, 4, 0);
    assert_int_equal(fake_count_actions(fixture, ACTION_AVOID_WORKER), 0);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
}

TEST(a_worker_that_needs_second_tries_too_proves_nothing)
{
    AUTO(fixture_free) struct fixture *fixture = start_with_quarantined_worker();
    fake_exit(fixture, 2, 1);
    fake_exit(fixture, 1, 0);
    assert_int_equal(fake_count_actions(fixture, ACTION_AVOID_WORKER), 0);
    assert_int_equal(fixture_row(fixture, 3)->failures, 1);
}

TEST(a_refund_revives_a_task_that_had_run_out_of_retries)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(4, 1, "parallel: 2\nretries: 1");
    fake_end(fixture, 1, (struct ending){ .code = 1 });
    fake_wait(fixture, SECOND_MS);
    fake_exit(fixture, 1, 1);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    fake_exit(fixture, 3, 1);
    fake_exit(fixture, 4, 1);
    fake_wait(fixture, SECOND_MS);
    fake_exit(fixture, 2, 0);
    fake_exit(fixture, 4, 0);
    fake_exit(fixture, 3, 0);
    fake_exit(fixture, 1, 0);
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
}

TEST(a_lone_worker_is_never_quarantined)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(3, 1, "retries: 1");
    for (int64_t task = 1; task <= 3; task++)
        fake_exit(fixture, task, 1);
    fake_wait(fixture, SECOND_MS);
    assert_int_equal(fake_running_task(fixture, 1)->row.worker, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quarantined_worker_keeps_working_but_leaves_one_failure_to_another),
        cmocka_unit_test(a_success_elsewhere_retires_the_worker_and_refunds_its_failures),
        cmocka_unit_test(a_task_that_fails_on_two_workers_counts_against_neither),
        cmocka_unit_test(a_worker_that_needs_second_tries_too_proves_nothing),
        cmocka_unit_test(a_refund_revives_a_task_that_had_run_out_of_retries),
        cmocka_unit_test(a_lone_worker_is_never_quarantined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
