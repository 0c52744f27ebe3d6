#include "fake_workers.h"

#define RULE "resources: {gpu: 1}\nautoscale: {max: 8, gpu_percent: 50, down_after: 1m}"

/* Each worker that has a task shows this use, but for the one that is `idle`. */
static void show_load(struct rig *rig, int64_t percent, int64_t idle, int seconds)
{
    for (int second = 0; second < seconds; second++) {
        for (size_t i = 0; i < rig->engine.worker_count; i++) {
            int64_t id = rig->engine.workers[i]->row.id;
            play_sample(rig, id, (struct usage){ id == idle ? 0 : percent, 0, GIB, 0, 0, 0 });
        }
        play_wait(rig, SECOND_MS);
    }
}

TEST(warming_workers_cause_no_further_scaling)
{
    AUTO(rig_free) struct rig *rig = play_start(99, 1, RULE);
    show_load(rig, 100, 0, 9);
    assert_int_equal(rig->engine.worker_count, 1);
    show_load(rig, 100, 0, 6);
    assert_int_equal(rig->engine.worker_count, 2);
    show_load(rig, 100, 0, 7);
    assert_int_equal(rig->engine.worker_count, 2);
    show_load(rig, 100, 0, 60);
    assert_int_equal(rig->engine.worker_count, 8);
    assert_true(play_has_told(rig, "against a target of 50"));
}

TEST(it_never_has_more_workers_than_tasks)
{
    AUTO(rig_free) struct rig *rig = play_start(3, 1, RULE);
    show_load(rig, 100, 0, 100);
    assert_int_equal(engine_autoscaled_workers(&rig->engine), 3);
}

TEST(the_idlest_worker_is_drained_and_finishes_its_task)
{
    AUTO(rig_free) struct rig *rig = play_start(99, 1, RULE);
    show_load(rig, 100, 0, 15);
    show_load(rig, 40, 1, 100);
    assert_int_equal(engine_worker(&rig->engine, 1)->row.state, WORKER_DRAINING);
    assert_int_equal(play_count(rig, ACTION_CANCEL), 0);
    play_exit(rig, 1, 0);
    assert_null(engine_worker(&rig->engine, 1));
    assert_int_equal(rig->engine.run.counts[TASK_RUNNING], 1);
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
