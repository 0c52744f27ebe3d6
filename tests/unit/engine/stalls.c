#include "fake_workers.h"

#include "engine/resources/stall_watch.h"
#include "engine/worker_events.h"

#define INTERVAL_MS (2 * SECOND_MS)
#define BUSY_MS INTERVAL_MS

struct subject {
    struct quiet_spells spells;
    int64_t now_ms;
};

static void spend(struct subject *subject, int64_t duration_ms, int64_t cpu_ms)
{
    struct stall_reading reading = { .cpu_ms = cpu_ms, .interval_ms = INTERVAL_MS };
    for (int64_t end_ms = subject->now_ms + duration_ms; subject->now_ms < end_ms;) {
        subject->now_ms += INTERVAL_MS;
        quiet_spells_add(&subject->spells, reading, STALL_FLOOR_MS, subject->now_ms);
    }
}

static struct subject begin_work(void)
{
    struct subject subject = { .now_ms = DAY_MS };
    spend(&subject, INTERVAL_MS, BUSY_MS);
    return subject;
}

static bool is_stalled(const struct subject *subject, int64_t peers_ms)
{
    return stall_rule_holds(&subject->spells, peers_ms, STALL_FLOOR_MS, subject->now_ms);
}

TEST(a_stall_is_far_longer_than_the_spells_of_peers_and_has_a_floor)
{
    static const struct {
        int64_t peers_ms;
        int64_t limit_ms;
    } cases[] = {
        { 0, 2 * MINUTE_MS },
        { 20 * SECOND_MS, 2 * MINUTE_MS },
        { 5 * MINUTE_MS, 20 * MINUTE_MS },
        { STALL_NO_PEERS, 10 * MINUTE_MS },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct subject subject = begin_work();
        spend(&subject, cases[i].limit_ms - INTERVAL_MS, 0);
        assert_false(is_stalled(&subject, cases[i].peers_ms));
        spend(&subject, INTERVAL_MS, 0);
        assert_true(is_stalled(&subject, cases[i].peers_ms));
    }
}

TEST(output_or_work_clears_a_stall)
{
    for (int sign = 0; sign < 3; sign++) {
        struct subject subject = begin_work();
        spend(&subject, 3 * MINUTE_MS, 0);
        assert_true(is_stalled(&subject, 0));
        struct stall_reading reading = { sign == 0 ? BUSY_MS : 0, INTERVAL_MS, sign == 1 };
        quiet_spells_add(&subject.spells, reading, STALL_FLOOR_MS, subject.now_ms);
        if (sign == 2)
            quiet_spells_end(&subject.spells);
        assert_false(is_stalled(&subject, 0));
        spend(&subject, 2 * MINUTE_MS, 0);
        assert_true(is_stalled(&subject, 0));
    }
}

TEST(without_peers_a_task_is_measured_against_itself)
{
    struct subject subject = begin_work();
    spend(&subject, 8 * MINUTE_MS, 0);
    quiet_spells_end(&subject.spells);
    spend(&subject, 31 * MINUTE_MS, 0);
    assert_false(is_stalled(&subject, STALL_NO_PEERS));
    spend(&subject, MINUTE_MS, 0);
    assert_true(is_stalled(&subject, STALL_NO_PEERS));
}

TEST(a_thread_that_polls_or_monitors_is_not_work)
{
    struct subject subject = begin_work();
    for (int i = 0; i < 10; i++) {
        spend(&subject, 28 * SECOND_MS, INTERVAL_MS / 100);
        spend(&subject, INTERVAL_MS, 400);
    }
    assert_true(is_stalled(&subject, 0));
}

TEST(light_but_steady_work_is_work)
{
    struct subject subject = begin_work();
    for (int i = 0; i < 60; i++) {
        spend(&subject, MINUTE_MS, INTERVAL_MS / 25);
        assert_false(is_stalled(&subject, 0));
    }
}

TEST(time_without_readings_is_not_a_stall)
{
    struct subject subject = begin_work();
    spend(&subject, 10 * SECOND_MS, 0);
    subject.now_ms += DAY_MS;
    assert_false(is_stalled(&subject, 0));
    spend(&subject, 10 * SECOND_MS, 0);
    assert_false(is_stalled(&subject, 0));

    spend(&subject, 2 * MINUTE_MS, 0);
    assert_true(is_stalled(&subject, 0));
    subject.now_ms += MINUTE_MS;
    assert_false(is_stalled(&subject, 0));
}

TEST(one_long_spell_is_forgotten_in_time)
{
    int64_t usual_ms = stall_rule_learn(0, &(struct quiet_spells){ .current_ms = HOUR_MS });
    assert_int_equal(usual_ms, HOUR_MS);
    for (int i = 0; i < 200; i++)
        usual_ms = stall_rule_learn(usual_ms, &(struct quiet_spells){ .longest_ms = SECOND_MS });
    assert_int_equal(usual_ms, SECOND_MS);
    assert_int_not_equal(stall_rule_learn(0, &(struct quiet_spells){ 0 }), 0);
}

/* Each running task uses no CPU, except for `busy_task`. */
static void pass_time(struct fixture *fixture, int64_t duration_ms, int64_t busy_task,
                      int64_t gpu_percent)
{
    struct engine *engine = &fixture->engine;
    engine->rules.stall_floor_ms = STALL_FLOOR_MS;
    for (; duration_ms > 0; duration_ms -= INTERVAL_MS) {
        fake_wait(fixture, INTERVAL_MS);
        for (size_t i = 0; i < engine->task_count; i++) {
            const struct task *task = engine->tasks[i];
            if (task->row.state != TASK_RUNNING)
                continue;
            struct message message = {
                .type = MESSAGE_ACTIVITY,
                .activity = { task_attempt(task), task->row.id == busy_task ? BUSY_MS : 0,
                              INTERVAL_MS },
            };
            fake_sample(fixture, task->row.worker, (struct usage){ .gpu_percent = gpu_percent });
            worker_events_message(engine, task->row.worker, &message, fixture->now_ms);
        }
    }
}

static bool shows_stall(struct fixture *fixture, int64_t task)
{
    return stall_watch_stalled_ms(&fixture->engine, fake_running_task(fixture, task),
                                  stall_watch_survey(&fixture->engine), fixture->now_ms) > 0;
}

TEST(a_task_stalls_beside_a_busy_peer_until_it_prints)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "parallel: 2");
    pass_time(fixture, 3 * MINUTE_MS, 2, 0);
    assert_true(shows_stall(fixture, 1));
    assert_false(shows_stall(fixture, 2));
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 0);
    fake_print(fixture, 1, "back\n");
    assert_false(shows_stall(fixture, 1));
}

TEST(tasks_that_are_all_quiet_have_no_peers)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "parallel: 2");
    pass_time(fixture, 9 * MINUTE_MS, NO_TASK, 0);
    assert_false(shows_stall(fixture, 1));
    pass_time(fixture, 2 * MINUTE_MS, NO_TASK, 0);
    assert_true(shows_stall(fixture, 1) && shows_stall(fixture, 2));
}

TEST(a_new_coordinator_knows_how_long_finished_peers_were_quiet)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "parallel: 1");
    pass_time(fixture, 20 * MINUTE_MS, NO_TASK, 0);
    fake_exit(fixture, 1, 0);
    struct attempt_id held = task_attempt(fake_running_task(fixture, 2));
    int64_t worker = fake_running_task(fixture, 2)->row.worker;
    fixture_restart(fixture);
    assert_true(fake_hello(fixture, worker, &held));
    pass_time(fixture, 70 * MINUTE_MS, NO_TASK, 0);
    assert_false(shows_stall(fixture, 2));
    pass_time(fixture, 11 * MINUTE_MS, NO_TASK, 0);
    assert_true(shows_stall(fixture, 2));
}

TEST(a_task_that_hung_and_failed_is_no_measure_for_the_next)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, "parallel: 1\nretries: 0");
    pass_time(fixture, 20 * MINUTE_MS, NO_TASK, 0);
    fake_exit(fixture, 1, 1);
    pass_time(fixture, 11 * MINUTE_MS, NO_TASK, 0);
    assert_true(shows_stall(fixture, 2));
}

TEST(a_busy_gpu_is_work_only_for_a_task_that_has_it_alone)
{
    AUTO(fixture_free) struct fixture *alone = fake_start(1, 1, "resources: {gpu: 1}");
    pass_time(alone, 11 * MINUTE_MS, NO_TASK, 90);
    assert_false(shows_stall(alone, 1));

    AUTO(fixture_free)
    struct fixture *shared = fake_start(2, 2, "parallel: 2\nresources: {gpu: 0.5}");
    pass_time(shared, 3 * MINUTE_MS, 2, 90);
    assert_true(shows_stall(shared, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stall_is_far_longer_than_the_spells_of_peers_and_has_a_floor),
        cmocka_unit_test(output_or_work_clears_a_stall),
        cmocka_unit_test(without_peers_a_task_is_measured_against_itself),
        cmocka_unit_test(a_thread_that_polls_or_monitors_is_not_work),
        cmocka_unit_test(light_but_steady_work_is_work),
        cmocka_unit_test(time_without_readings_is_not_a_stall),
        cmocka_unit_test(one_long_spell_is_forgotten_in_time),
        cmocka_unit_test(a_task_stalls_beside_a_busy_peer_until_it_prints),
        cmocka_unit_test(tasks_that_are_all_quiet_have_no_peers),
        cmocka_unit_test(a_new_coordinator_knows_how_long_finished_peers_were_quiet),
        cmocka_unit_test(a_task_that_hung_and_failed_is_no_measure_for_the_next),
        cmocka_unit_test(a_busy_gpu_is_work_only_for_a_task_that_has_it_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
