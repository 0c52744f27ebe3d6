#include "fake_workers.h"

#include "engine/schedule.h"
#include "engine/wait_reason.h"
#include "engine/worker_events.h"

static const struct worker_exit evicted = { "was evicted", "n1", .disrupted = true };
static const struct worker_exit dismissed = { "was dismissed", .node = "n1" };

static void lose(struct fixture *fixture, int64_t worker, struct worker_exit exit_info)
{
    worker_events_worker_gone(&fixture->engine, engine_worker(&fixture->engine, worker), exit_info,
                              fixture->now_ms);
}

static const char *last_disruption(const struct fixture *fixture)
{
    size_t count = fixture->engine.disruption_count;
    return count > 0 ? fixture->engine.disruptions[count - 1].text : "";
}

static void assert_waiting(struct fixture *fixture, const char *expected)
{
    AUTO(buf_free) struct buf why = { 0 };
    wait_reason_explain(&fixture->engine, fixture->now_ms, &why);
    assert_string_equal(buf_str(&why), expected);
}

TEST(only_a_task_that_took_its_worker_down_is_charged)
{
    static const struct {
        struct worker_exit exit_info;
        bool silent;
        enum task_state state;
        const char *reason;
    } ends[] = {
        { { "crashed", .node = "n1" }, false, TASK_PENDING, "interrupted: worker 1 crashed" },
        { { "was lost", .disrupted = true }, true, TASK_PENDING, "interrupted: worker 1 was lost" },
        { { "was dismissed", .node = "n1" },
          true,
          TASK_PENDING,
          "interrupted: worker 1 was silent for 30s, so its node n1 may be lost" },
        { { "ran out of disk", .overran = true }, true, TASK_FAILED, "worker 1 ran out of disk" },
    };
    for (size_t i = 0; i < ARRAY_LEN(ends); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "retries: 0");
        fixture->now_ms += ends[i].silent ? FIXTURE_SILENCE_MS : 0;
        fixture_schedule(fixture);
        lose(fixture, 1, ends[i].exit_info);
        assert_int_equal(fixture->engine.event_count, 1);
        fixture_save(fixture);
        assert_int_equal(fixture_row(fixture, 1)->state, ends[i].state);
        assert_string_equal(fixture_row(fixture, 1)->reason, ends[i].reason);
        assert_int_equal(fixture->engine.disruption_count, 1);
        assert_contains(ends[i].reason, last_disruption(fixture));
    }
}

TEST(an_eviction_is_reported_though_its_task_has_ended_already)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
    worker_events_message(&fixture->engine, 1, &(struct message){ .type = MESSAGE_LEAVING },
                          fixture->now_ms);
    fake_end(fixture, 1, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    fixture_schedule(fixture);
    fixture_save(fixture);
    lose(fixture, 1, evicted);
    assert_int_equal(fixture->engine.event_count, 1);
    assert_string_equal(fixture->engine.events[0].text, "worker 1 was evicted");
    assert_string_equal(last_disruption(fixture), "worker 1 was evicted");
}

TEST(a_worker_that_is_released_or_stopped_is_no_disruption)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "parallel: 2");
    fake_exit(fixture, 1, 0);
    engine_halt(&fixture->engine, RUN_STOPPED, NULL, 0);
    lose(fixture, 2, dismissed);
    assert_int_equal(fixture->engine.worker_count, 0);
    assert_int_equal(fixture->engine.disruption_count, 0);
}

TEST(disruptions_before_the_first_hello_never_fail_the_run)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "");
    for (int64_t worker = 1; worker <= 20; worker++) {
        fixture_schedule(fixture);
        lose(fixture, worker, evicted);
        fixture->now_ms = fixture_schedule(fixture);
    }
    assert_int_equal(fixture->engine.disruption_count, MAX_DISRUPTIONS);
    assert_string_equal(fixture->engine.disruptions[0].text, "worker 16 was evicted");
    assert_string_equal(last_disruption(fixture), "worker 20 was evicted");

    fixture_schedule(fixture);
    lose(fixture, 21, (struct worker_exit){ .how = "crashed" });
    assert_false(engine_is_halting(&fixture->engine));
}

TEST(pods_that_run_but_never_connect_fail_the_run)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "");
    for (int64_t worker = 1; worker <= 5; worker++) {
        fixture_schedule(fixture);
        worker_events_worker_running(&fixture->engine, fixture->engine.workers[0], "pod",
                                     fixture->now_ms);
        fixture->now_ms += FIXTURE_SILENCE_MS;
        fixture_schedule(fixture);
        lose(fixture, worker, dismissed);
    }
    fake_run_until_idle(fixture);
    assert_int_equal(fixture->engine.run.state, RUN_FAILED);
    assert_string_equal(
        fixture->engine.run.reason,
        "workers keep failing to start: worker 5 ran, but could not reach the coordinator");
}

TEST(a_run_with_too_few_workers_says_how_many_it_has_and_why)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_new(9, 1, "parallel: 3");
    struct engine *engine = &fixture->engine;
    fixture_schedule(fixture);
    worker_events_worker_waiting(engine, engine_worker(engine, 1), "starting", false);
    assert_waiting(fixture, "starting");
    worker_events_worker_waiting(engine, engine_worker(engine, 3), "no quota", true);
    assert_waiting(fixture, "no quota");
    for (int64_t worker = 1; worker <= 2; worker++)
        assert_true(
            worker_events_hello(engine, &(struct hello){ .worker = worker }, fixture->now_ms));
    fixture_schedule(fixture);
    assert_waiting(fixture, "going on with 2 of 3 workers: no quota");

    worker_events_message(engine, 1, &(struct message){ .type = MESSAGE_LEAVING }, fixture->now_ms);
    fixture_schedule(fixture);
    assert_waiting(fixture, "going on with 1 of 3 workers: no quota");

    engine->run.scale = 1;
    fixture_schedule(fixture);
    assert_waiting(fixture, "");
}

TEST(an_interruption_that_proves_to_be_an_overrun_is_charged)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "retries: 0");
    fixture->spec->capabilities.resource_limits = true;
    fake_end(fixture, 1, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    lose(fixture, 1, (struct worker_exit){ "ran out of disk", .overran = true });
    assert_string_equal(last_disruption(fixture), "worker 1 ran out of disk");
    fake_run_until_idle(fixture);
    fake_end(fixture, 1, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    fake_run_until_idle(fixture);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    assert_contains(fixture_row(fixture, 1)->reason, "resources.disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_task_that_took_its_worker_down_is_charged),
        cmocka_unit_test(an_eviction_is_reported_though_its_task_has_ended_already),
        cmocka_unit_test(a_worker_that_is_released_or_stopped_is_no_disruption),
        cmocka_unit_test(disruptions_before_the_first_hello_never_fail_the_run),
        cmocka_unit_test(pods_that_run_but_never_connect_fail_the_run),
        cmocka_unit_test(a_run_with_too_few_workers_says_how_many_it_has_and_why),
        cmocka_unit_test(an_interruption_that_proves_to_be_an_overrun_is_charged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
