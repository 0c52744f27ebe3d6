#include "fake_workers.h"

#include "engine/service/rollout.h"
#include "engine/worker_events.h"

static struct fixture *start_service(void)
{
    struct fixture *fixture =
        fixture_from_file("command: serve\nserve: {port: 80}\nparallel: 2", 1);
    fake_run_until_idle(fixture);
    return fixture;
}

static void get_ready(struct fixture *fixture, int64_t task)
{
    const struct task *replica = fake_running_task(fixture, task);
    struct readiness readiness = { task_attempt(replica), 8000 + task, true, "" };
    worker_events_message(&fixture->engine, replica->row.worker,
                          &(struct message){ MESSAGE_READINESS, .readiness = readiness },
                          fixture->now_ms);
    fake_run_until_idle(fixture);
}

static void end_as_cancelled(struct fixture *fixture, int64_t task)
{
    assert_int_not_equal(fake_running_task(fixture, task)->cancel_grace_ms, NEVER_MS);
    fake_end(fixture, task, (struct ending){ .outcome = OUTCOME_CANCELLED });
    fake_run_until_idle(fixture);
}

static void update(struct fixture *fixture)
{
    fixture->engine.run.revision++;
    rollout_begin(&fixture->engine, fixture->now_ms);
    fake_run_until_idle(fixture);
}

static struct fixture *start_update(void)
{
    struct fixture *fixture = start_service();
    get_ready(fixture, 1);
    get_ready(fixture, 2);
    update(fixture);
    return fixture;
}

static void assert_ready(const struct fixture *fixture, int64_t old, int64_t updated,
                         const char *state)
{
    struct replica_counts roll = rollout_count_replicas(&fixture->engine);
    assert_int_equal(roll.old_ready, old);
    assert_int_equal(roll.updated_ready, updated);
    assert_string_equal(rollout_state(&fixture->engine), state);
}

TEST(an_old_replica_goes_only_once_a_new_one_is_ready)
{
    AUTO(fixture_free) struct fixture *fixture = start_update();
    assert_int_equal(fixture->engine.worker_count, 3);
    assert_ready(fixture, 2, 0, "going");
    get_ready(fixture, 3);
    assert_ready(fixture, 1, 1, "going");
    get_ready(fixture, 4);
    assert_ready(fixture, 0, 2, "going");
    end_as_cancelled(fixture, 1);
    end_as_cancelled(fixture, 2);
    assert_ready(fixture, 0, 2, "done");
    assert_string_equal(fixture_row(fixture, 1)->reason, "replaced by a newer revision");
}

TEST(a_revision_that_never_gets_ready_leaves_the_old_one_serving_until_the_next)
{
    AUTO(fixture_free) struct fixture *fixture = start_update();
    fake_wait(fixture, FIXTURE_TIMEOUT_MS);
    assert_ready(fixture, 2, 0, "failing");
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 0);
    update(fixture);
    end_as_cancelled(fixture, 3);
    get_ready(fixture, 4);
    assert_ready(fixture, 1, 1, "going");
}

TEST(a_stop_during_a_failing_rollout_says_what_a_resume_would_start)
{
    AUTO(fixture_free) struct fixture *fixture = start_update();
    fake_wait(fixture, FIXTURE_TIMEOUT_MS);
    engine_halt(&fixture->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    fake_run_until_idle(fixture);
    for (int64_t task = 1; task <= 3; task++)
        end_as_cancelled(fixture, task);
    assert_contains(fixture->engine.run.reason, "revision 2 was failing, so a resume goes back");
}

TEST(a_replica_that_has_served_is_started_again_for_ever_with_a_growing_pause)
{
    AUTO(fixture_free) struct fixture *fixture = start_service();
    get_ready(fixture, 1);
    for (int crash = 0; crash < 10; crash++) {
        fake_exit(fixture, 1, 0);
        fake_wait(fixture, MIN(SECOND_MS << crash, MINUTE_MS) - 1);
        assert_int_equal(fixture_row(fixture, 1)->state, TASK_PENDING);
        fake_wait(fixture, 1);
    }
    assert_int_equal(fake_running_task(fixture, 1)->row.attempts, 11);
}

TEST(a_service_that_has_never_served_fails_once_its_retries_are_used)
{
    AUTO(fixture_free) struct fixture *fixture = start_service();
    for (int crash = 0; crash < 3; crash++) {
        fake_wait(fixture, 5 * SECOND_MS);
        fake_exit(fixture, 1, 3);
    }
    end_as_cancelled(fixture, 2);
    assert_int_equal(fixture->engine.run.state, RUN_FAILED);
    assert_contains(fixture->engine.run.reason, "replica 1 keeps crashing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_old_replica_goes_only_once_a_new_one_is_ready),
        cmocka_unit_test(
            a_revision_that_never_gets_ready_leaves_the_old_one_serving_until_the_next),
        cmocka_unit_test(a_stop_during_a_failing_rollout_says_what_a_resume_would_start),
        cmocka_unit_test(a_replica_that_has_served_is_started_again_for_ever_with_a_growing_pause),
        cmocka_unit_test(a_service_that_has_never_served_fails_once_its_retries_are_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
