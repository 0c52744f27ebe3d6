#include "fake_workers.h"

#define AUTO_GPU "parallel: 16\nresources: {gpu: auto}"

static void run_out_of_gpu_memory(struct rig *rig, int64_t task)
{
    play_output(rig, task, STREAM_STDERR, 0, "torch.OutOfMemoryError: CUDA out of memory.\n");
    play_exit(rig, task, 1);
}

static void show_gpu_memory(struct rig *rig, int64_t bytes, int seconds)
{
    int64_t total = bytes == USAGE_UNKNOWN ? USAGE_UNKNOWN : 10 * GIB;
    for (int i = 0; i < seconds; i++) {
        play_sample(rig, 1, (struct usage){ 20, bytes, total, 1000, GIB, USAGE_UNKNOWN });
        play_wait(rig, SECOND_MS);
    }
}

static int64_t count_on_first_worker(const struct rig *rig)
{
    return engine_worker(&rig->engine, 1)->busy;
}

TEST(a_fraction_puts_that_many_tasks_in_a_worker_with_one_gpu)
{
    AUTO(rig_free) struct rig *rig = play_start(9, 1, "parallel: 8\nresources: {gpu: 0.25}");
    assert_int_equal(rig->engine.worker_count, 2);
    assert_int_equal(count_on_first_worker(rig), 4);
    assert_int_equal(engine_worker(&rig->engine, 1)->row.gpus, 1);
}

TEST(a_crowded_task_gets_ever_more_room_and_is_charged_only_once_alone)
{
    AUTO(rig_free)
    struct rig *rig = play_start(4, 1, "parallel: 4\nretries: 0\nresources: {gpu: 0.25}");
    run_out_of_gpu_memory(rig, 1);
    assert_contains(rig_row(rig, 1)->reason, "among 4 tasks, and is tried again among 2");
    play_exit(rig, 2, 0);
    assert_int_equal(rig_row(rig, 1)->state, TASK_PENDING);
    play_exit(rig, 3, 0);
    run_out_of_gpu_memory(rig, 1);
    assert_contains(rig_row(rig, 1)->reason, "is tried again alone; this is not charged");
    assert_int_equal(rig_row(rig, 1)->failures, 0);
    play_exit(rig, 4, 0);
    run_out_of_gpu_memory(rig, 1);
    assert_int_equal(rig_row(rig, 1)->state, TASK_FAILED);
}

TEST(new_tasks_do_not_starve_one_that_needs_room)
{
    AUTO(rig_free) struct rig *rig = play_start(99, 1, "parallel: 2\nresources: {gpu: 0.5}");
    run_out_of_gpu_memory(rig, 1);
    play_exit(rig, 2, 0);
    assert_int_equal(play_task(rig, 1)->row.attempts, 2);
    assert_int_equal(rig->engine.run.counts[TASK_RUNNING], 1);
    play_exit(rig, 1, 0);
    assert_int_equal(rig->engine.run.counts[TASK_RUNNING], 2);
}

TEST(another_failure_while_packed_is_charged)
{
    AUTO(rig_free) struct rig *rig = play_start(2, 1, "parallel: 2\nresources: {gpu: 0.5}");
    play_exit(rig, 1, 1);
    assert_int_equal(rig_row(rig, 1)->failures, 1);
}

TEST(auto_packs_once_memory_has_stopped_growing_and_remembers_that)
{
    AUTO(rig_free) struct rig *rig = play_start(99, 1, AUTO_GPU);
    show_gpu_memory(rig, MIB, 100);
    show_gpu_memory(rig, GIB, 50);
    show_gpu_memory(rig, 2 * GIB, 50);
    assert_int_equal(count_on_first_worker(rig), 1);
    show_gpu_memory(rig, 2 * GIB, 15);
    assert_int_equal(rig->engine.run.tasks_per_gpu, 4);
    assert_true(play_has_told(rig, "so a GPU takes 4 tasks"));
    rig_restart(rig);
    assert_int_equal(engine_tasks_per_gpu(&rig->engine), 4);
}

TEST(auto_packs_one_fewer_for_each_task_that_ran_out)
{
    AUTO(rig_free) struct rig *rig = play_start(99, 1, "parallel: 4\nresources: {gpu: auto}");
    show_gpu_memory(rig, 2 * GIB, 65);
    for (int64_t task = 2; task <= 4; task++)
        play_exit(rig, task, 0);
    assert_int_equal(count_on_first_worker(rig), 4);
    assert_int_equal(rig->engine.worker_count, 1);
    run_out_of_gpu_memory(rig, 1);
    assert_int_equal(rig->engine.run.tasks_per_gpu, 3);
    for (int64_t task = 5; task <= 6; task++)
        play_exit(rig, task, 0);
    run_out_of_gpu_memory(rig, 1);
    assert_int_equal(rig->engine.run.tasks_per_gpu, 3);
}

TEST(auto_does_not_pack_what_it_cannot_measure)
{
    AUTO(rig_free) struct rig *rig = play_start(99, 1, AUTO_GPU);
    show_gpu_memory(rig, USAGE_UNKNOWN, 65);
    assert_int_equal(rig->engine.run.tasks_per_gpu, 1);
    assert_true(play_has_told(rig, "GPU memory cannot be read"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fraction_puts_that_many_tasks_in_a_worker_with_one_gpu),
        cmocka_unit_test(a_crowded_task_gets_ever_more_room_and_is_charged_only_once_alone),
        cmocka_unit_test(new_tasks_do_not_starve_one_that_needs_room),
        cmocka_unit_test(another_failure_while_packed_is_charged),
        cmocka_unit_test(auto_packs_once_memory_has_stopped_growing_and_remembers_that),
        cmocka_unit_test(auto_packs_one_fewer_for_each_task_that_ran_out),
        cmocka_unit_test(auto_does_not_pack_what_it_cannot_measure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
