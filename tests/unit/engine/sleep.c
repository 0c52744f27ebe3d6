#include "engine/service/sleep.h"

#include "engine/service/rollout.h"
#include "engine/worker_events.h"
#include "fake_workers.h"

#define RULE "min: 0, down_after: 10s, wake_timeout: 2m, warm_up: 0s"

static struct fixture *start(const char *more)
{
    AUTO_FREE char *file = xasprintf(
        "command: serve\nserve: {port: 80}\nresources: {gpu: 1, memory: 1Gi}\nautoscale: {" RULE
        "%s}",
        more);
    struct fixture *fixture = fixture_from_file(file, 1);
    fake_run_until_idle(fixture);
    return fixture;
}

static void make_all_ready(struct fixture *fixture)
{
    struct engine *engine = &fixture->engine;
    for (size_t i = 0; i < engine->worker_count; i++) {
        const struct task *replica = engine_replica(engine, engine->workers[i]);
        struct readiness readiness = { task_attempt(replica), 8000 + replica->row.id, true, "" };
        worker_events_message(engine, replica->row.worker,
                              &(struct message){ MESSAGE_READINESS, .readiness = readiness },
                              fixture->now_ms);
    }
}

/* Every replica is at 100% of everything, and those that are told to stop do. */
static void pass(struct fixture *fixture, int seconds, int64_t held, bool gets_ready)
{
    struct engine *engine = &fixture->engine;
    for (int second = 0; second < seconds; second++) {
        for (size_t i = 0; i < engine->task_count; i++)
            if (engine->tasks[i]->row.state == TASK_RUNNING &&
                engine->tasks[i]->cancel_grace_ms != NEVER_MS)
                fake_end(fixture, engine->tasks[i]->row.id,
                         (struct ending){ .outcome = OUTCOME_CANCELLED });
        fake_run_until_idle(fixture);
        if (gets_ready)
            make_all_ready(fixture);
        for (size_t i = 0; i < engine->worker_count; i++)
            fake_sample(fixture, engine->workers[i]->row.id,
                        (struct usage){ 100, GIB, GIB, 1000, GIB, 0 });
        sleep_on_traffic(engine,
                         (struct service_traffic){ .is_known = true,
                                                   .is_diverted = sleep_diverts(engine),
                                                   .open = held,
                                                   .held = held },
                         fixture->now_ms);
        fake_wait(fixture, SECOND_MS);
    }
}

static void assert_phase(const struct fixture *fixture, enum sleep_phase phase, size_t workers)
{
    assert_int_equal(sleep_phase(&fixture->engine), phase);
    assert_int_equal(fixture->engine.worker_count, workers);
}

static struct fixture *start_asleep(void)
{
    struct fixture *fixture = start("");
    pass(fixture, 20, 0, true);
    assert_phase(fixture, SLEEP_ASLEEP, 0);
    return fixture;
}

TEST(it_does_not_sleep_before_it_has_served)
{
    AUTO(fixture_free) struct fixture *fixture = start("");
    pass(fixture, 300, 0, false);
    assert_phase(fixture, SLEEP_AWAKE, 1);
}

TEST(no_signal_keeps_it_awake_or_wakes_more_than_one_replica)
{
    static const char *const signals[] = { "gpu_percent", "gpu_memory_percent", "cpu_percent",
                                           "memory_percent" };
    for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
        AUTO_FREE char *more = xasprintf(", max: 3, %s: 20", signals[i]);
        AUTO(fixture_free) struct fixture *fixture = start(more);
        pass(fixture, 30, 1, true);
        assert_phase(fixture, SLEEP_AWAKE, 3);
        pass(fixture, 20, 0, true);
        assert_phase(fixture, SLEEP_ASLEEP, 0);
        pass(fixture, 30, 1, false);
        assert_phase(fixture, SLEEP_WAKING, 1);
    }
}

TEST(a_replica_that_never_gets_ready_is_given_up_once_no_client_waits)
{
    AUTO(fixture_free) struct fixture *fixture = start_asleep();
    pass(fixture, 1, 1, false);
    pass(fixture, 125, 0, false);
    assert_phase(fixture, SLEEP_WAKING, 1);
    sleep_on_traffic(&fixture->engine, (struct service_traffic){ .is_known = true, .expired = 2 },
                     fixture->now_ms);
    assert_true(fake_has_event(
        fixture,
        "2 connections were closed after 2m00s (autoscale.wake_timeout): replica 2 is not ready"));
    pass(fixture, 15, 0, false);
    assert_phase(fixture, SLEEP_ASLEEP, 0);
    assert_non_null(fixture->engine.sleep.expiry_text);
    pass(fixture, 2, 1, true);
    assert_null(fixture->engine.sleep.expiry_text);
}

TEST(an_update_wakes_it_and_a_failing_one_keeps_it_awake)
{
    AUTO(fixture_free) struct fixture *fixture = start_asleep();
    fixture->engine.run.revision++;
    rollout_begin(&fixture->engine, fixture->now_ms);
    pass(fixture, 300, 0, false);
    assert_phase(fixture, SLEEP_WAKING, 2);
    assert_contains(sleep_obstacle(&fixture->engine, fixture->now_ms), "rollout is failing");
    pass(fixture, 20, 0, true);
    assert_phase(fixture, SLEEP_ASLEEP, 0);
    assert_string_equal(rollout_state(&fixture->engine), "done");
}

TEST(a_new_coordinator_lets_it_sleep_on)
{
    AUTO(fixture_free) struct fixture *fixture = start_asleep();
    fixture_restart(fixture);
    pass(fixture, 1, 0, true);
    assert_phase(fixture, SLEEP_ASLEEP, 0);
}

TEST(it_stays_awake_if_nothing_could_wake_it)
{
    AUTO(fixture_free) struct fixture *fixture = start("");
    make_all_ready(fixture);
    for (int second = 0; second < 100; second++) {
        fake_sample(fixture, 1, (struct usage){ 0 });
        fake_wait(fixture, SECOND_MS);
    }
    assert_phase(fixture, SLEEP_AWAKE, 1);
    assert_false(sleep_diverts(&fixture->engine));
    assert_contains(sleep_obstacle(&fixture->engine, fixture->now_ms), "does not report");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_does_not_sleep_before_it_has_served),
        cmocka_unit_test(no_signal_keeps_it_awake_or_wakes_more_than_one_replica),
        cmocka_unit_test(a_replica_that_never_gets_ready_is_given_up_once_no_client_waits),
        cmocka_unit_test(an_update_wakes_it_and_a_failing_one_keeps_it_awake),
        cmocka_unit_test(a_new_coordinator_lets_it_sleep_on),
        cmocka_unit_test(it_stays_awake_if_nothing_could_wake_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
