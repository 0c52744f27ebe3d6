#include "fake_workers.h"

#include "engine/service/rollout.h"
#include "engine/worker_events.h"

static struct rig *start_service(void)
{
    struct rig *rig = rig_from_file("command: serve\nserve: {port: 80}\nparallel: 2", 1);
    play_settle(rig);
    return rig;
}

static void get_ready(struct rig *rig, int64_t task)
{
    const struct task *replica = play_task(rig, task);
    struct readiness readiness = { task_attempt(replica), 8000 + task, true, "" };
    worker_events_message(&rig->engine, replica->row.worker,
                          &(struct message){ MESSAGE_READINESS, .readiness = readiness },
                          rig->now_ms);
    play_settle(rig);
}

static void obey(struct rig *rig, int64_t task)
{
    assert_int_not_equal(play_task(rig, task)->cancel_grace_ms, NEVER_MS);
    play_end(rig, task, (struct ending){ .outcome = OUTCOME_CANCELLED });
    play_settle(rig);
}

static void update(struct rig *rig)
{
    rig->engine.run.revision++;
    rollout_begin(&rig->engine, rig->now_ms);
    play_settle(rig);
}

static struct rig *start_update(void)
{
    struct rig *rig = start_service();
    get_ready(rig, 1);
    get_ready(rig, 2);
    update(rig);
    return rig;
}

static void assert_ready(const struct rig *rig, int64_t old, int64_t fresh, const char *state)
{
    struct replica_counts roll = rollout_count_replicas(&rig->engine);
    assert_int_equal(roll.old_ready, old);
    assert_int_equal(roll.updated_ready, fresh);
    assert_string_equal(rollout_state(&rig->engine), state);
}

TEST(an_old_replica_goes_only_once_a_new_one_is_ready)
{
    AUTO(rig_free) struct rig *rig = start_update();
    assert_int_equal(rig->engine.worker_count, 3);
    assert_ready(rig, 2, 0, "going");
    get_ready(rig, 3);
    assert_ready(rig, 1, 1, "going");
    get_ready(rig, 4);
    assert_ready(rig, 0, 2, "going");
    obey(rig, 1);
    obey(rig, 2);
    assert_ready(rig, 0, 2, "done");
    assert_string_equal(rig_row(rig, 1)->reason, "replaced by a newer revision");
}

TEST(a_revision_that_never_gets_ready_leaves_the_old_one_serving_until_the_next)
{
    AUTO(rig_free) struct rig *rig = start_update();
    play_wait(rig, RIG_PATIENCE_MS);
    assert_ready(rig, 2, 0, "failing");
    assert_int_equal(play_count(rig, ACTION_CANCEL), 0);
    update(rig);
    obey(rig, 3);
    get_ready(rig, 4);
    assert_ready(rig, 1, 1, "going");
}

TEST(a_stop_during_a_failing_rollout_says_what_a_resume_would_start)
{
    AUTO(rig_free) struct rig *rig = start_update();
    play_wait(rig, RIG_PATIENCE_MS);
    engine_halt(&rig->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    play_settle(rig);
    for (int64_t task = 1; task <= 3; task++)
        obey(rig, task);
    assert_contains(rig->engine.run.reason, "revision 2 was failing, so a resume goes back");
}

TEST(a_replica_that_has_served_is_started_again_for_ever_with_a_growing_pause)
{
    AUTO(rig_free) struct rig *rig = start_service();
    get_ready(rig, 1);
    for (int crash = 0; crash < 10; crash++) {
        play_exit(rig, 1, 0);
        play_wait(rig, MIN(SECOND_MS << crash, MINUTE_MS) - 1);
        assert_int_equal(rig_row(rig, 1)->state, TASK_PENDING);
        play_wait(rig, 1);
    }
    assert_int_equal(play_task(rig, 1)->row.attempts, 11);
}

TEST(a_service_that_has_never_served_fails_once_its_retries_are_used)
{
    AUTO(rig_free) struct rig *rig = start_service();
    for (int crash = 0; crash < 3; crash++) {
        play_wait(rig, 5 * SECOND_MS);
        play_exit(rig, 1, 3);
    }
    obey(rig, 2);
    assert_int_equal(rig->engine.run.state, RUN_FAILED);
    assert_contains(rig->engine.run.reason, "replica 1 keeps crashing");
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
