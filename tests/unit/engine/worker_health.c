#include "fake_workers.h"

/* Worker 1 fails tasks 1, 3 and 4, while worker 2 is busy with task 2. */
static struct rig *start_with_a_suspect(void)
{
    struct rig *rig = play_start(4, 1, "parallel: 2\nretries: 1");
    play_exit(rig, 1, 1);
    play_exit(rig, 3, 1);
    play_exit(rig, 4, 1);
    play_wait(rig, SECOND_MS);
    return rig;
}

TEST(a_suspect_keeps_working_but_leaves_one_failure_to_another)
{
    AUTO(rig_free) struct rig *rig = start_with_a_suspect();
    play_wait(rig, SECOND_MS);
    play_exit(rig, 3, 1);
    play_exit(rig, 4, 1);
    play_wait(rig, HOUR_MS);
    assert_int_equal(rig_row(rig, 1)->state, TASK_PENDING);
    assert_int_equal(rig->engine.run.counts[TASK_FAILED], 2);
}

TEST(a_success_elsewhere_retires_the_suspect_and_refunds_its_failures)
{
    AUTO(rig_free) struct rig *rig = start_with_a_suspect();
    play_exit(rig, 2, 0);
    play_exit(rig, 1, 0);
    assert_int_equal(play_count(rig, ACTION_AVOID_WORKER), 1);
    play_exit(rig, 3, 0);
    assert_null(engine_worker(&rig->engine, 1));
    for (int64_t task = 1; task <= 4; task++)
        assert_int_equal(rig_row(rig, task)->failures, 0);
}

TEST(a_task_that_fails_on_two_workers_tells_against_neither)
{
    AUTO(rig_free) struct rig *rig = start_with_a_suspect();
    play_exit(rig, 2, 0);
    play_exit(rig, 1, 1);
    play_exit(rig, 3, 0);
    play_exit(rig, 4, 0);
    assert_int_equal(play_count(rig, ACTION_AVOID_WORKER), 0);
    assert_int_equal(rig_row(rig, 1)->state, TASK_FAILED);
}

TEST(a_worker_that_needs_second_tries_too_proves_nothing)
{
    AUTO(rig_free) struct rig *rig = start_with_a_suspect();
    play_exit(rig, 2, 1);
    play_exit(rig, 1, 0);
    assert_int_equal(play_count(rig, ACTION_AVOID_WORKER), 0);
    assert_int_equal(rig_row(rig, 3)->failures, 1);
}

TEST(a_refund_revives_a_task_that_had_run_out_of_retries)
{
    AUTO(rig_free) struct rig *rig = play_start(4, 1, "parallel: 2\nretries: 1");
    play_end(rig, 1, (struct ending){ .code = 1 });
    play_wait(rig, SECOND_MS);
    play_exit(rig, 1, 1);
    assert_int_equal(rig_row(rig, 1)->state, TASK_FAILED);
    play_exit(rig, 3, 1);
    play_exit(rig, 4, 1);
    play_wait(rig, SECOND_MS);
    play_exit(rig, 2, 0);
    play_exit(rig, 4, 0);
    play_exit(rig, 3, 0);
    play_exit(rig, 1, 0);
    assert_int_equal(rig->engine.run.state, RUN_SUCCEEDED);
}

TEST(a_lone_worker_is_never_sidelined)
{
    AUTO(rig_free) struct rig *rig = play_start(3, 1, "retries: 1");
    for (int64_t task = 1; task <= 3; task++)
        play_exit(rig, task, 1);
    play_wait(rig, SECOND_MS);
    assert_int_equal(play_task(rig, 1)->row.worker, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_suspect_keeps_working_but_leaves_one_failure_to_another),
        cmocka_unit_test(a_success_elsewhere_retires_the_suspect_and_refunds_its_failures),
        cmocka_unit_test(a_task_that_fails_on_two_workers_tells_against_neither),
        cmocka_unit_test(a_worker_that_needs_second_tries_too_proves_nothing),
        cmocka_unit_test(a_refund_revives_a_task_that_had_run_out_of_retries),
        cmocka_unit_test(a_lone_worker_is_never_sidelined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
