#include "fake_workers.h"

#include "engine/schedule.h"
#include "engine/wait_reason.h"
#include "engine/worker_events.h"

static void assert_waits_for(struct fixture *fixture, const char *part)
{
    AUTO(buf_free) struct buf why = { 0 };
    assert_true(wait_reason_explain(&fixture->engine, fixture->now_ms, &why));
    assert_contains(buf_str(&why), part);
}

TEST(the_target_cancels_what_waits_and_lets_what_runs_finish)
{
    AUTO(fixture_free)
    struct fixture *fixture =
        fake_start(3, 3, "parallel: 3\nmetric: {name: loss, goal: minimize, target: 1}");
    fake_exit(fixture, 1, 1);
    assert_waits_for(fixture, "task 1 failed, and is tried again");
    fake_print(fixture, 2, "loss=1\n");
    fake_exit(fixture, 2, 0);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_CANCELLED);
    fake_print(fixture, 3, "loss=0.5\n");
    fake_exit(fixture, 3, 0);
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
    assert_int_equal(fixture->engine.run.batch.best_task, 3);
}

TEST(a_run_whose_first_tasks_all_fail_halts_and_a_resume_gives_it_as_many_again)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(100, 1, "retries: 0");
    for (int64_t first = 1; first <= 6; first += 5) {
        for (int64_t task = first; task < first + 5; task++)
            fake_exit(fixture, task, 1);
        assert_int_equal(fixture->engine.run.state, RUN_FAILED);
        assert_int_equal(fixture->engine.run.last_task, first + 4);
        assert_contains(fixture->engine.run.reason, "the first 5 tasks all failed");
        fixture_resume(fixture, false);
        fake_run_until_idle(fixture);
    }
}

TEST(one_success_turns_fail_fast_off)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(12, 1, "retries: 0");
    for (int64_t task = 1; task <= 12; task++)
        fake_exit(fixture, task, task != 5);
    assert_string_equal(fixture->engine.run.reason, "11 of 12 tasks failed");
}

TEST(no_task_is_made_while_the_first_await_their_retries)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(100, 1, "retries: 1");
    for (int64_t task = 1; task <= 5; task++)
        fake_exit(fixture, task, 1);
    assert_int_equal(fixture->engine.run.last_task, 5);
    fake_wait(fixture, SECOND_MS);
    for (int64_t task = 1; task <= 5; task++)
        fake_exit(fixture, task, 0);
    assert_int_equal(fixture->engine.run.last_task, 6);
}

TEST(prepare_runs_alone_on_a_worker_of_its_own)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(2, 1, LOSS "parallel: 2\nprepare: clean");
    assert_int_equal(fixture->engine.worker_count, 1);
    assert_int_equal(fixture->engine.run.last_task, 0);
    assert_waits_for(fixture, "when prepare has finished");
    fake_exit(fixture, PREPARE_TASK, 0);
    assert_null(engine_worker(&fixture->engine, 1));
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 2);
}

TEST(a_failed_prepare_fails_the_run_and_a_resume_tries_it_afresh)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "retries: 0\nprepare: clean");
    fake_exit(fixture, PREPARE_TASK, 2);
    assert_int_equal(fixture->engine.run.state, RUN_FAILED);
    assert_string_equal(fixture->engine.run.reason, "prepare failed: exit status 2");
    fixture_resume(fixture, false);
    fake_run_until_idle(fixture);
    fake_exit(fixture, PREPARE_TASK, 0);
    assert_int_equal(fixture->engine.run.batch.prepared, 2);
}

TEST(a_stop_cancels_once_and_again_only_to_shorten_the_grace)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "");
    static const struct {
        int64_t grace_ms;
        size_t cancels;
    } stops[] = { { STOP_GRACE_MS, 1 }, { STOP_GRACE_MS, 1 }, { 0, 2 }, { STOP_GRACE_MS, 2 } };
    for (size_t i = 0; i < ARRAY_LEN(stops); i++) {
        engine_halt(&fixture->engine, RUN_STOPPED, NULL, stops[i].grace_ms);
        fake_run_until_idle(fixture);
        assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), stops[i].cancels);
    }
    fake_end(fixture, 1, (struct ending){ .outcome = OUTCOME_CANCELLED });
    fake_run_until_idle(fixture);
    assert_int_equal(fixture->engine.run.state, RUN_STOPPED);
    assert_int_equal(fixture->engine.run.counts[TASK_PENDING], 1);
}

TEST(a_retry_of_many_tasks_runs_each_once_and_holds_few_in_memory)
{
    const int64_t tasks = 200;
    AUTO(fixture_free) struct fixture *fixture = fake_start(tasks, 1, "retries: 0");
    for (int64_t task = 1; task <= tasks; task++)
        fake_exit(fixture, task, task > 1);
    fixture_resume(fixture, true);
    fake_run_until_idle(fixture);
    for (int64_t task = 2; task <= tasks; task++) {
        assert_in_range(fixture->engine.task_count, 1, tasks / 2);
        fake_exit(fixture, task, 0);
    }
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
    assert_int_equal(fixture->engine.run.counts[TASK_SUCCEEDED], tasks);
}

TEST(scaling_down_retires_only_idle_workers)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(10, 1, "parallel: 3");
    fixture->engine.run.scale = 1;
    fake_run_until_idle(fixture);
    assert_int_equal(fixture->engine.worker_count, 3);
    fake_exit(fixture, 2, 0);
    assert_int_equal(fixture->engine.worker_count, 2);
    assert_null(engine_worker(&fixture->engine, 2));
    assert_int_equal(fixture->engine.run.last_task, 3);
}

TEST(silence_is_counted_from_the_takeover)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
    fixture->now_ms += HOUR_MS;
    fixture_restart(fixture);
    assert_int_equal(fixture_schedule(fixture), fixture->now_ms + FIXTURE_SILENCE_MS);
    fixture->now_ms += FIXTURE_SILENCE_MS - 1;
    fake_run_until_idle(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_KILL_WORKER), 0);
    assert_waits_for(fixture, "worker 1 has gone silent");
    fixture->now_ms++;
    fake_run_until_idle(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_KILL_WORKER), 1);
    assert_string_equal(fixture_row(fixture, 1)->reason,
                        "interrupted: worker 1 was silent for 30s");
    assert_int_equal(fixture_row(fixture, 1)->worker, 2);
}

TEST(a_lost_worker_is_ignored)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
    fixture->now_ms += FIXTURE_SILENCE_MS;
    fixture_schedule(fixture);
    assert_false(
        worker_events_hello(&fixture->engine, &(struct hello){ .worker = 1 }, fixture->now_ms));
    assert_false(fake_commit(fixture, 1, 1));
    fake_exit(fixture, 1, 0);
    assert_int_equal(fixture_row(fixture, 1)->attempts, 2);
}

TEST(an_assignment_is_sent_again_only_if_the_agent_lacks_it)
{
    for (size_t held = 0; held < 2; held++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
        fixture_restart(fixture);
        struct hello hello = { .worker = 1,
                               .held = &(struct attempt_id){ 1, 1 },
                               .held_len = held };
        assert_true(worker_events_hello(&fixture->engine, &hello, fixture->now_ms));
        assert_int_equal(fake_count_actions(fixture, ACTION_ASSIGN), !held);
    }
}

TEST(an_attempt_that_the_store_forgot_is_not_given_to_its_holder_again)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 2, "");
    fixture_restart(fixture);
    struct hello hello = { .worker = 1,
                           .held = (struct attempt_id[]){ { 1, 1 }, { 2, 1 } },
                           .held_len = 2 };
    assert_true(worker_events_hello(&fixture->engine, &hello, fixture->now_ms));
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 1);
    fake_exit(fixture, 1, 0);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_SUCCEEDED);
    assert_int_equal(fixture_row(fixture, 2)->worker, 2);
}

TEST(workers_that_never_start_fail_the_run)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "");
    for (int64_t worker = 1; worker <= 5; worker++) {
        fixture_schedule(fixture);
        assert_int_equal(fixture->engine.worker_count, 1);
        worker_events_worker_gone(&fixture->engine, fixture->engine.workers[0],
                                  (struct worker_exit){ .how = "crashed" }, fixture->now_ms);
        fixture->now_ms = fixture_schedule(fixture);
    }
    assert_int_equal(fixture->engine.run.state, RUN_FAILED);
    assert_string_equal(fixture->engine.run.reason,
                        "workers keep failing to start: worker 5 crashed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_target_cancels_what_waits_and_lets_what_runs_finish),
        cmocka_unit_test(
            a_run_whose_first_tasks_all_fail_halts_and_a_resume_gives_it_as_many_again),
        cmocka_unit_test(one_success_turns_fail_fast_off),
        cmocka_unit_test(no_task_is_made_while_the_first_await_their_retries),
        cmocka_unit_test(prepare_runs_alone_on_a_worker_of_its_own),
        cmocka_unit_test(a_failed_prepare_fails_the_run_and_a_resume_tries_it_afresh),
        cmocka_unit_test(a_stop_cancels_once_and_again_only_to_shorten_the_grace),
        cmocka_unit_test(a_retry_of_many_tasks_runs_each_once_and_holds_few_in_memory),
        cmocka_unit_test(scaling_down_retires_only_idle_workers),
        cmocka_unit_test(silence_is_counted_from_the_takeover),
        cmocka_unit_test(a_lost_worker_is_ignored),
        cmocka_unit_test(an_assignment_is_sent_again_only_if_the_agent_lacks_it),
        cmocka_unit_test(an_attempt_that_the_store_forgot_is_not_given_to_its_holder_again),
        cmocka_unit_test(workers_that_never_start_fail_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
