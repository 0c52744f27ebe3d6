#include "fake_workers.h"

#include "engine/wait_reason.h"
#include "engine/worker_events.h"
#include "engine/worker_pool_sizing.h"

#define AUTO_GPU "parallel: 16\nresources: {gpu: auto}"

static void run_out_of_gpu_memory(struct fixture *fixture, int64_t task)
{
    fake_output(fixture, task, STREAM_STDERR, 0, "torch.OutOfMemoryError: CUDA out of memory.\n");
    fake_exit(fixture, task, 1);
}

static void send_gpu_memory(struct fixture *fixture, int64_t bytes, int seconds)
{
    int64_t total = bytes == USAGE_UNKNOWN ? USAGE_UNKNOWN : 10 * GIB;
    for (int i = 0; i < seconds; i++) {
        fake_sample(fixture, 1, (struct usage){ 20, bytes, total, 1000, GIB, USAGE_UNKNOWN });
        fake_wait(fixture, SECOND_MS);
    }
}

static int64_t count_on_first_worker(const struct fixture *fixture)
{
    return engine_worker(&fixture->engine, 1)->busy;
}

TEST(a_fraction_puts_that_many_tasks_in_a_worker_with_one_gpu)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(9, 1, "parallel: 8\nresources: {gpu: 0.25}");
    assert_int_equal(fixture->engine.worker_count, 2);
    assert_int_equal(count_on_first_worker(fixture), 4);
    assert_int_equal(engine_worker(&fixture->engine, 1)->row.gpus, 1);
}

TEST(a_task_out_of_memory_gets_fewer_neighbours_and_is_charged_only_when_alone)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(4, 1, "parallel: 4\nretries: 0\nresources: {gpu: 0.25}");
    run_out_of_gpu_memory(fixture, 1);
    assert_contains(fixture_row(fixture, 1)->reason, "among 4 tasks, and is tried again among 2");
    fake_exit(fixture, 2, 0);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_PENDING);
    fake_exit(fixture, 3, 0);
    run_out_of_gpu_memory(fixture, 1);
    assert_contains(fixture_row(fixture, 1)->reason, "is tried again alone; this is not charged");
    assert_int_equal(fixture_row(fixture, 1)->failures, 0);
    fake_exit(fixture, 4, 0);
    run_out_of_gpu_memory(fixture, 1);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
}

static void lose_worker_to_memory(struct fixture *fixture, int64_t task)
{
    struct engine *engine = &fixture->engine;
    struct worker_exit killed = { "ran out of memory at 1Gi", .overran = true,
                                  .out_of_memory = true };
    worker_events_worker_gone(engine,
                              engine_worker(engine, fake_running_task(fixture, task)->row.worker),
                              killed, fixture->now_ms);
    fake_run_until_idle(fixture);
}

TEST(tasks_that_are_killed_with_their_worker_are_charged_only_when_alone)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(2, 1, "parallel: 2\nretries: 0\nresources: {gpu: 0.5}");
    fixture_restart(fixture);
    lose_worker_to_memory(fixture, 1);
    for (int64_t task = 1; task <= 2; task++)
        assert_int_equal(fixture_row(fixture, task)->failures, 0);
    lose_worker_to_memory(fixture, 1);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    assert_contains(fixture_row(fixture, 1)->reason, "ran out of memory at 1Gi");
    fake_exit(fixture, 2, 0);
    assert_int_equal(fixture_row(fixture, 2)->state, TASK_SUCCEEDED);
}

TEST(a_task_that_is_killed_with_its_worker_grows_up_to_max_memory)
{
    AUTO(fixture_free)
    struct fixture *fixture =
        fake_start(1, 1, "retries: 0\nresources: {memory: 1Gi, max_memory: 3Gi}");
    fixture->spec->capabilities.resource_limits = true;
    for (int64_t gib = 2; gib <= 3; gib++) {
        lose_worker_to_memory(fixture, 1);
        assert_int_equal(fixture->engine.workers[0]->row.memory_bytes, gib * GIB);
        assert_int_equal(fixture_row(fixture, 1)->failures, 0);
    }
    lose_worker_to_memory(fixture, 1);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
}

TEST(new_tasks_do_not_starve_one_that_needs_fewer_neighbours)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(99, 1, "parallel: 2\nresources: {gpu: 0.5}");
    run_out_of_gpu_memory(fixture, 1);
    fake_exit(fixture, 2, 0);
    assert_int_equal(fake_running_task(fixture, 1)->row.attempts, 2);
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 1);
    fake_exit(fixture, 1, 0);
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 2);
}

TEST(another_failure_while_packed_is_charged)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(2, 1, "parallel: 2\nresources: {gpu: 0.5}");
    fake_exit(fixture, 1, 1);
    assert_int_equal(fixture_row(fixture, 1)->failures, 1);
}

TEST(auto_packs_only_once_the_first_task_s_memory_has_stopped_growing)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, AUTO_GPU);
    send_gpu_memory(fixture, MIB, 100);
    send_gpu_memory(fixture, GIB, 50);
    send_gpu_memory(fixture, 2 * GIB, 50);
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 1);
    send_gpu_memory(fixture, 2 * GIB, 15);
    assert_in_range(count_on_first_worker(fixture), 2, 4);
}

/* Returns a run whose first task has been measured at 1 GiB. Its third is far larger. */
static struct fixture *start_measured_grid(void)
{
    struct fixture *fixture =
        fixture_from_file("command: train ${args}\nmethod: grid\nresources: {gpu: auto}\n"
                          "parameters: {batch: {values: [32, 33, 1024, 34]}}\n",
                          1);
    fake_run_until_idle(fixture);
    send_gpu_memory(fixture, GIB, 65);
    return fixture;
}

TEST(auto_holds_back_a_task_unlike_any_seen_and_says_so)
{
    AUTO(fixture_free) struct fixture *fixture = start_measured_grid();
    assert_int_equal(fixture->engine.run.tasks_per_gpu, 4);
    assert_int_equal(count_on_first_worker(fixture), 2);
    AUTO(buf_free) struct buf reason = { 0 };
    assert_true(wait_reason_explain(&fixture->engine, fixture->now_ms, &reason));
    assert_contains(reason.data, "task 3 may need more memory than is free");
    fake_exit(fixture, 1, 0);
    assert_int_equal(fixture->engine.run.last_task, 3);
    fake_exit(fixture, 2, 0);
    fake_running_task(fixture, 3);
    assert_int_equal(count_on_first_worker(fixture), 1);
}

/* The first worker's task uses one of four cores, and the others wait for their GPUs. */
TEST(auto_leaves_no_cores_to_workers_that_run_nothing)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, AUTO_GPU);
    struct engine *engine = &fixture->engine;
    engine_worker(engine, 1)->host.cores = 4;
    for (int second = 0; second < 65; second++) {
        while (engine->worker_count < 4)
            worker_pool_add(engine);
        send_gpu_memory(fixture, GIB, 1);
    }
    assert_in_range(engine->run.tasks_per_gpu, 2, 4);
}

TEST(auto_keeps_within_a_memory_limit_that_only_the_agent_sees)
{
    static const struct {
        bool containers;
        int64_t machine_bytes;
        int64_t tasks;
    } cases[] = { { true, 0, 4 }, { false, 100 * GIB, 2 }, { false, 2 * GIB, 1 } };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, AUTO_GPU);
        fixture->spec->capabilities.containers = cases[i].containers;
        fixture->engine.rules.max_workers = 2;
        fixture->engine.rules.memory_bytes = cases[i].machine_bytes;
        engine_worker(&fixture->engine, 1)->host.limit_bytes = 5 * GIB;
        send_gpu_memory(fixture, GIB, 65);
        assert_int_equal(fixture->engine.run.tasks_per_gpu, cases[i].tasks);
    }
}

TEST(auto_does_not_pack_what_it_cannot_measure)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(99, 1, AUTO_GPU);
    send_gpu_memory(fixture, USAGE_UNKNOWN, 65);
    assert_int_equal(fixture->engine.run.tasks_per_gpu, 1);
    assert_true(fake_has_event(fixture, "GPU memory cannot be read"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fraction_puts_that_many_tasks_in_a_worker_with_one_gpu),
        cmocka_unit_test(a_task_out_of_memory_gets_fewer_neighbours_and_is_charged_only_when_alone),
        cmocka_unit_test(tasks_that_are_killed_with_their_worker_are_charged_only_when_alone),
        cmocka_unit_test(a_task_that_is_killed_with_its_worker_grows_up_to_max_memory),
        cmocka_unit_test(new_tasks_do_not_starve_one_that_needs_fewer_neighbours),
        cmocka_unit_test(another_failure_while_packed_is_charged),
        cmocka_unit_test(auto_packs_only_once_the_first_task_s_memory_has_stopped_growing),
        cmocka_unit_test(auto_holds_back_a_task_unlike_any_seen_and_says_so),
        cmocka_unit_test(auto_leaves_no_cores_to_workers_that_run_nothing),
        cmocka_unit_test(auto_keeps_within_a_memory_limit_that_only_the_agent_sees),
        cmocka_unit_test(auto_does_not_pack_what_it_cannot_measure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
