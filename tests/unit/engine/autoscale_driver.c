#include "fake_workers.h"

#define RULE "resources: {gpu: 1}\nautoscale: {max: 8, gpu_percent: 50, down_after: 1m}"

/* Each worker that has a task reports this use, except the one that is `idle`. */
static void send_load(struct fixture *fixture, int64_t percent, int64_t idle, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        for (size_t i = 0; i < fixture->engine.worker_count; i++) {
            int64_t id = fixture->engine.workers[i]->row.id;
            fake_sample(fixture, id, (struct usage){ id == idle ? 0 : percent, 0, GIB, 0, 0, 0 });
        }
        fake_wait(fixture, SECOND_MS);
    }
}

TEST(warming_workers_cause_no_further_scaling)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, RULE);
    send_load(fixture, 100, 0, 9);
    assert_int_equal(fixture->engine.worker_count, 1);
    send_load(fixture, 100, 0, 6);
    assert_int_equal(fixture->engine.worker_count, 2);
    send_load(fixture, 100, 0, 7);
    assert_int_equal(fixture->engine.worker_count, 2);
    send_load(fixture, 100, 0, 60);
    assert_int_equal(fixture->engine.worker_count, 8);
    assert_true(fake_has_event(fixture, "against a target of 50"));
}

TEST(it_never_has_more_workers_than_tasks)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(3, 1, RULE);
    send_load(fixture, 100, 0, 100);
    assert_int_equal(engine_autoscaled_workers(&fixture->engine), 3);
}

TEST(the_idlest_worker_is_drained_and_finishes_its_task)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, RULE);
    send_load(fixture, 100, 0, 15);
    send_load(fixture, 40, 1, 100);
    assert_int_equal(engine_worker(&fixture->engine, 1)->row.state, WORKER_DRAINING);
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 0);
    fake_exit(fixture, 1, 0);
    assert_null(engine_worker(&fixture->engine, 1));
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warming_workers_cause_no_further_scaling),
        cmocka_unit_test(it_never_has_more_workers_than_tasks),
        cmocka_unit_test(the_idlest_worker_is_drained_and_finishes_its_task),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
