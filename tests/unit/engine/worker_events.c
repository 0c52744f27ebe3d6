#include "fake_workers.h"

#include "engine/schedule.h"
#include "engine/wait_reason.h"
#include "engine/worker_events.h"

static const struct worker_exit evicted = { "was evicted", "n1", .disrupted = true };
static const struct worker_exit dismissed = { "was dismissed", .node = "n1" };

static void lose(struct rig *rig, int64_t worker, struct worker_exit passing)
{
    worker_events_worker_gone(&rig->engine, engine_worker(&rig->engine, worker), passing,
                              rig->now_ms);
}

static const char *last_disruption(const struct rig *rig)
{
    size_t count = rig->engine.disruption_count;
    return count > 0 ? rig->engine.disruptions[count - 1].text : "";
}

static void assert_waiting(struct rig *rig, const char *expected)
{
    AUTO(buf_free) struct buf why = { 0 };
    wait_reason_explain(&rig->engine, rig->now_ms, &why);
    assert_string_equal(buf_str(&why), expected);
}

TEST(only_a_task_that_took_its_worker_down_is_charged)
{
    static const struct {
        struct worker_exit passing;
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
        AUTO(rig_free) struct rig *rig = play_start(1, 1, "retries: 0");
        rig->now_ms += ends[i].silent ? RIG_SILENCE_MS : 0;
        rig_schedule(rig);
        lose(rig, 1, ends[i].passing);
        assert_int_equal(rig->engine.event_count, 1);
        rig_save(rig);
        assert_int_equal(rig_row(rig, 1)->state, ends[i].state);
        assert_string_equal(rig_row(rig, 1)->reason, ends[i].reason);
        assert_int_equal(rig->engine.disruption_count, 1);
        assert_contains(ends[i].reason, last_disruption(rig));
    }
}

TEST(an_eviction_is_told_though_its_task_has_ended_already)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "");
    worker_events_message(&rig->engine, 1, &(struct message){ .type = MESSAGE_LEAVING },
                          rig->now_ms);
    play_end(rig, 1, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    rig_schedule(rig);
    rig_save(rig);
    lose(rig, 1, evicted);
    assert_int_equal(rig->engine.event_count, 1);
    assert_string_equal(rig->engine.events[0].text, "worker 1 was evicted");
    assert_string_equal(last_disruption(rig), "worker 1 was evicted");
}

TEST(a_worker_that_is_released_or_stopped_is_no_disruption)
{
    AUTO(rig_free) struct rig *rig = play_start(2, 1, "parallel: 2");
    play_exit(rig, 1, 0);
    engine_halt(&rig->engine, RUN_STOPPED, NULL, 0);
    lose(rig, 2, dismissed);
    assert_int_equal(rig->engine.worker_count, 0);
    assert_int_equal(rig->engine.disruption_count, 0);
}

TEST(disruptions_before_the_first_hello_never_fail_the_run)
{
    AUTO(rig_free) struct rig *rig = rig_new(1, 1, "");
    for (int64_t worker = 1; worker <= 20; worker++) {
        rig_schedule(rig);
        lose(rig, worker, evicted);
        rig->now_ms = rig_schedule(rig);
    }
    assert_int_equal(rig->engine.disruption_count, MAX_DISRUPTIONS);
    assert_string_equal(rig->engine.disruptions[0].text, "worker 16 was evicted");
    assert_string_equal(last_disruption(rig), "worker 20 was evicted");

    rig_schedule(rig);
    lose(rig, 21, (struct worker_exit){ .how = "crashed" });
    assert_false(engine_is_halting(&rig->engine));
}

TEST(pods_that_run_but_are_never_heard_fail_the_run)
{
    AUTO(rig_free) struct rig *rig = rig_new(1, 1, "");
    for (int64_t worker = 1; worker <= 5; worker++) {
        rig_schedule(rig);
        worker_events_worker_running(&rig->engine, rig->engine.workers[0], "pod", rig->now_ms);
        rig->now_ms += RIG_SILENCE_MS;
        rig_schedule(rig);
        lose(rig, worker, dismissed);
    }
    play_settle(rig);
    assert_int_equal(rig->engine.run.state, RUN_FAILED);
    assert_string_equal(rig->engine.run.reason,
                        "workers keep failing to start: worker 5 ran, but " POD_CANNOT_CONNECT);
}

TEST(a_run_with_too_few_workers_says_how_many_it_has_and_why)
{
    AUTO(rig_free) struct rig *rig = rig_new(9, 1, "parallel: 3");
    struct engine *engine = &rig->engine;
    rig_schedule(rig);
    worker_events_worker_waiting(engine, engine_worker(engine, 1), "starting", false);
    assert_waiting(rig, "starting");
    worker_events_worker_waiting(engine, engine_worker(engine, 3), "no quota", true);
    assert_waiting(rig, "no quota");
    for (int64_t worker = 1; worker <= 2; worker++)
        assert_true(worker_events_hello(engine, &(struct hello){ .worker = worker }, rig->now_ms));
    rig_schedule(rig);
    assert_waiting(rig, "going on with 2 of 3 workers: no quota");

    worker_events_message(engine, 1, &(struct message){ .type = MESSAGE_LEAVING }, rig->now_ms);
    rig_schedule(rig);
    assert_waiting(rig, "going on with 1 of 3 workers: no quota");

    engine->run.scale = 1;
    rig_schedule(rig);
    assert_waiting(rig, "");
}

TEST(an_interruption_that_proves_to_be_an_overrun_is_charged)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "retries: 0");
    rig->spec->on_cluster = true;
    play_end(rig, 1, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    lose(rig, 1, (struct worker_exit){ "ran out of disk", .overran = true });
    assert_string_equal(last_disruption(rig), "worker 1 ran out of disk");
    play_settle(rig);
    play_end(rig, 1, (struct ending){ .outcome = OUTCOME_INTERRUPTED });
    play_settle(rig);
    assert_int_equal(rig_row(rig, 1)->state, TASK_FAILED);
    assert_contains(rig_row(rig, 1)->reason, "resources.disk");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_task_that_took_its_worker_down_is_charged),
        cmocka_unit_test(an_eviction_is_told_though_its_task_has_ended_already),
        cmocka_unit_test(a_worker_that_is_released_or_stopped_is_no_disruption),
        cmocka_unit_test(disruptions_before_the_first_hello_never_fail_the_run),
        cmocka_unit_test(pods_that_run_but_are_never_heard_fail_the_run),
        cmocka_unit_test(a_run_with_too_few_workers_says_how_many_it_has_and_why),
        cmocka_unit_test(an_interruption_that_proves_to_be_an_overrun_is_charged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
