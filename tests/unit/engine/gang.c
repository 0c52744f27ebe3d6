#include "fake_workers.h"

#include "engine/wait_reason.h"
#include "engine/worker_events.h"

#define SUCCESS ((struct ending){ .outcome = OUTCOME_EXITED })
#define FAILURE ((struct ending){ .outcome = OUTCOME_EXITED, .code = 1 })
#define CANCELLED ((struct ending){ .outcome = OUTCOME_CANCELLED })

static void send_message(struct fixture *fixture, int64_t worker, struct message message)
{
    worker_events_message(&fixture->engine, worker, &message, ++fixture->now_ms);
}

static void print(struct fixture *fixture, int64_t worker, enum stream stream, int64_t offset,
                  const char *text)
{
    struct output output = { task_attempt(fake_running_task(fixture, 1)),
                             stream,
                             offset,
                             { text, strlen(text) },
                             fixture->now_ms };
    send_message(fixture, worker, (struct message){ MESSAGE_OUTPUT, .output = output });
}

static void end(struct fixture *fixture, int64_t worker, struct ending ending)
{
    ending.id = task_attempt(fake_running_task(fixture, 1));
    send_message(fixture, worker, (struct message){ MESSAGE_ENDING, .ending = ending });
    fake_run_until_idle(fixture);
}

static void lose(struct fixture *fixture, int64_t worker)
{
    worker_events_worker_gone(&fixture->engine, engine_worker(&fixture->engine, worker),
                              (struct worker_exit){ .how = "was evicted" }, ++fixture->now_ms);
    fake_run_until_idle(fixture);
}

static void assert_waiting(struct fixture *fixture, const char *expected)
{
    AUTO(buf_free) struct buf why = { 0 };
    wait_reason_explain(&fixture->engine, fixture->now_ms, &why);
    assert_string_equal(buf_str(&why), expected);
}

/* Only the first worker of the run's first gang finds room. */
static struct fixture *start_incomplete_gang(const char *keys)
{
    struct fixture *fixture = fixture_new(9, 1, keys);
    fixture_schedule(fixture);
    fake_hello(fixture, 1, NULL);
    worker_events_worker_waiting(&fixture->engine, engine_worker(&fixture->engine, 2),
                                 "no GPU is free", true);
    fixture_schedule(fixture);
    return fixture;
}

TEST(no_rank_starts_before_all_have_come)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2");
    assert_int_equal(fake_count_actions(fixture, ACTION_ASSIGN), 0);
    assert_waiting(fixture, "a task needs 2 workers at once, and has 1: no GPU is free");
    fake_run_until_idle(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_ASSIGN), 2);
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 1);
}

TEST(incomplete_gangs_do_not_compete_for_capacity)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2\nparallel: 4");
    assert_int_equal(fixture->engine.worker_count, 2);
    fake_run_until_idle(fixture);
    assert_int_equal(fixture->engine.worker_count, 8);
    assert_int_equal(fixture->engine.run.counts[TASK_RUNNING], 4);
}

TEST(an_incomplete_gang_is_released_and_tries_again_later)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2");
    fixture->engine.rules.silence_ms = DAY_MS;
    fixture->now_ms += FIXTURE_TIMEOUT_MS - 1;
    assert_int_equal(fixture_schedule(fixture), fixture->now_ms + 1);
    assert_int_equal(fake_count_actions(fixture, ACTION_RETIRE_WORKER), 0);
    fake_wait(fixture, 1);
    assert_int_equal(fixture->engine.worker_count, 0);
    assert_true(fake_has_event(fixture, "the workers that came are released"));
    assert_waiting(fixture,
                   "pausing, so that others can have the room; at the last try a task needs 2 "
                   "workers at once, and has 1: no GPU is free");
    fake_wait(fixture, FIXTURE_TIMEOUT_MS / 4);
    assert_int_equal(fake_running_task(fixture, 1)->row.worker, 3);
}

/* Gives the latest gang's members these kinds of room, and returns for how long it then keeps them.
 */
static int64_t time_until_release_ms(struct fixture *fixture, const enum room rooms[3])
{
    struct engine *engine = &fixture->engine;
    engine->rules.silence_ms = DAY_MS;
    engine->rules.gang_start_timeout_ms = 5 * MINUTE_MS;
    fixture->now_ms = MAX(fixture->now_ms, engine->gang_backoff.resume_ms);
    fixture_schedule(fixture);
    assert_int_equal(engine->worker_count, 3);
    for (size_t i = 0; i < 3; i++) {
        engine->workers[i]->room = rooms[i];
        worker_events_worker_waiting(engine, engine->workers[i], "why", rooms[i] != ROOM_HELD);
    }
    int64_t began_ms = fixture->now_ms;
    for (fixture_schedule(fixture); engine->workers[0]->row.state == WORKER_STARTING;
         fixture_schedule(fixture)) {
        if (fixture->now_ms - began_ms >= HOUR_MS)
            return NEVER_MS;
        fixture->now_ms += SECOND_MS;
    }
    fake_run_until_idle(fixture);
    return fixture->now_ms - began_ms;
}

TEST(how_long_a_gang_holds_room_depends_on_the_prospects_of_the_rest)
{
    static const struct {
        enum room rooms[3];
        int64_t least_ms, most_ms;
    } cases[] = {
        { { ROOM_HELD, ROOM_HELD, ROOM_REFUSED }, 10 * SECOND_MS, 15 * SECOND_MS },
        { { ROOM_LACKING, ROOM_HELD, ROOM_UNKNOWN }, 10 * SECOND_MS, 15 * SECOND_MS },
        { { ROOM_REFUSED, ROOM_COMING, ROOM_COMING }, 10 * SECOND_MS, 15 * SECOND_MS },
        { { ROOM_HELD, ROOM_UNKNOWN, ROOM_HELD }, 5 * MINUTE_MS, 5 * MINUTE_MS },
        { { ROOM_HELD, ROOM_COMING, ROOM_LACKING }, 30 * MINUTE_MS, 30 * MINUTE_MS },
        { { ROOM_HELD, ROOM_HELD, ROOM_HELD }, 30 * MINUTE_MS, 30 * MINUTE_MS },
        { { ROOM_REFUSED, ROOM_LACKING, ROOM_UNKNOWN }, NEVER_MS, NEVER_MS },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "nodes: 3");
        assert_in_range(time_until_release_ms(fixture, cases[i].rooms), cases[i].least_ms,
                        cases[i].most_ms);
    }
}

TEST(tries_without_room_back_off_cost_nothing_and_sometimes_wait_for_an_autoscaler)
{
    static const enum room rooms[] = { ROOM_HELD, ROOM_HELD, ROOM_LACKING };
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "nodes: 3\nretries: 0");
    for (int64_t try = 0; try < 20; try++) {
        int64_t hold_ms = try % 4 == 1 ? MINUTE_MS : 10 * SECOND_MS;
        assert_in_range(time_until_release_ms(fixture, rooms), hold_ms, hold_ms + 5 * SECOND_MS);
        int64_t pause_ms = 10 * SECOND_MS << MIN(try, 3);
        assert_in_range(fixture->engine.gang_backoff.resume_ms - fixture->now_ms, pause_ms,
                        2 * pause_ms);
    }
    fake_wait(fixture, 3 * MINUTE_MS);
    assert_int_equal(fake_running_task(fixture, 1)->row.attempts, 1);
}

TEST(a_sign_of_an_autoscaler_keeps_a_gang_that_was_about_to_let_go)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2");
    struct worker *pending = engine_worker(&fixture->engine, 2);
    fixture->engine.rules.silence_ms = DAY_MS;
    pending->room = ROOM_LACKING;
    fixture->now_ms = fixture_schedule(fixture) - 1;
    pending->room = ROOM_COMING;
    fixture_schedule(fixture);
    fixture->now_ms += 2 * FIXTURE_TIMEOUT_MS;
    fixture_schedule(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_RETIRE_WORKER), 0);

    pending->room = ROOM_REFUSED;
    fixture->now_ms = fixture_schedule(fixture);
    fixture_schedule(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_RETIRE_WORKER), 1);
}

TEST(a_resume_ends_the_pause)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2");
    fake_wait(fixture, FIXTURE_TIMEOUT_MS);
    engine_halt(&fixture->engine, RUN_STOPPED, NULL, 0);
    fake_run_until_idle(fixture);
    fixture_resume(fixture, false);
    fake_run_until_idle(fixture);
    assert_int_equal(fake_running_task(fixture, 1)->row.worker, 3);
}

TEST(a_gang_that_is_lost_in_the_pause_is_replaced_at_once)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2\nparallel: 2");
    fake_hello(fixture, 2, NULL);
    fixture_schedule(fixture);
    fake_hello(fixture, 3, NULL);
    worker_events_worker_waiting(&fixture->engine, engine_worker(&fixture->engine, 4),
                                 "no GPU is free", true);
    fixture_schedule(fixture);
    fake_wait(fixture, FIXTURE_TIMEOUT_MS);
    assert_int_equal(fixture->engine.worker_count, 2);
    lose(fixture, 1);
    lose(fixture, 2);
    assert_int_equal(fake_running_task(fixture, 2)->row.worker, 5);
    assert_int_equal(fixture->engine.worker_count, 2);
}

TEST(a_gang_that_is_only_slow_to_start_gets_longer)
{
    AUTO(fixture_free) struct fixture *fixture = start_incomplete_gang("nodes: 2");
    fixture->engine.rules.silence_ms = DAY_MS;
    worker_events_worker_waiting(&fixture->engine, engine_worker(&fixture->engine, 2), "pulling",
                                 false);
    fixture->now_ms += 2 * FIXTURE_TIMEOUT_MS;
    fixture_schedule(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_RETIRE_WORKER), 0);
    fixture->engine.workers[0]->last_message_ms = fixture->now_ms;
    assert_waiting(fixture, "pulling");
}

TEST(a_task_succeeds_once_every_rank_has_and_its_gang_is_reused)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, LOSS "nodes: 2");
    print(fixture, 1, STREAM_STDOUT, 0, "loss=2\n");
    print(fixture, 2, STREAM_STDOUT, 0, "loss=1\n");
    end(fixture, 1, SUCCESS);
    assert_waiting(fixture, "");
    fake_wait(fixture, MINUTE_MS);
    assert_waiting(fixture, "rank 0 of task 1 has finished, but rank 1 has not");
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 0);
    end(fixture, 2, SUCCESS);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_SUCCEEDED);
    assert_true(fixture->row.value == 2);
    assert_int_equal(fake_running_task(fixture, 2)->row.worker, 1);
}

TEST(the_other_ranks_lines_join_the_log_whole_and_once)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2");
    print(fixture, 2, STREAM_STDOUT, 0, "1%\r99%\r\nha");
    print(fixture, 1, STREAM_STDOUT, 0, "mine\n");
    print(fixture, 2, STREAM_STDOUT, 8, "half\nlast");
    end(fixture, 2, SUCCESS);
    AUTO(buf_free) struct buf log = { 0 };
    fixture_read_log(fixture, (struct attempt_id){ 1, 1 }, &log);
    assert_string_equal(buf_str(&log), "[rank 1] 99%\nmine\n[rank 1] half\n[rank 1] last\n");
}

TEST(a_rank_that_fails_stops_the_others_and_is_named)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 3");
    print(fixture, 2, STREAM_STDERR, 0, "ValueError\n");
    end(fixture, 2, FAILURE);
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 2);
    end(fixture, 1, CANCELLED);
    end(fixture, 3, FAILURE);
    assert_string_equal(fixture_row(fixture, 1)->reason, "rank 1: exit status 1: ValueError");
    assert_int_equal(fixture->row.failures, 1);
}

TEST(a_rank_that_only_lost_a_peer_is_not_the_cause)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2");
    print(fixture, 2, STREAM_STDERR, 0, "RuntimeError: Connection closed by peer\n");
    end(fixture, 2, FAILURE);
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 0);
    print(fixture, 1, STREAM_STDERR, 0, "ValueError\n");
    end(fixture, 1, FAILURE);
    assert_string_equal(fixture_row(fixture, 1)->reason, "rank 0: exit status 1: ValueError");
}

TEST(the_reason_is_the_scripts_error_and_not_torchruns_account_of_it)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 1");
    print(fixture, 1, STREAM_STDERR, 0,
          "[rank0]: KeyError: 'lr'\n"
          "E0101 torch/distributed/elastic/multiprocessing/api.py:9] failed (exitcode: 1)\n"
          "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n=======\n");
    end(fixture, 1, FAILURE);
    assert_string_equal(fixture_row(fixture, 1)->reason, "exit status 1: [rank0]: KeyError: 'lr'");
}

TEST(a_lost_worker_costs_no_retry_and_a_new_gang_resumes)
{
    for (int64_t lost = 1; lost <= 2; lost++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2\nretries: 0");
        assert_true(fake_commit(fixture, 1, 1));
        end(fixture, 3 - lost, FAILURE);
        lose(fixture, lost);
        const struct task *task = fake_running_task(fixture, 1);
        assert_int_equal(task->row.attempts, 2);
        assert_int_equal(task->row.failures, 0);
        assert_int_equal(task->row.restored, checkpoint_id(1, 1));
        assert_int_equal(task->row.worker, 3);
        assert_int_equal(fixture->engine.worker_count, 2);
    }
}

TEST(sigterm_to_one_worker_stops_every_rank)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2");
    send_message(fixture, 2, (struct message){ .type = MESSAGE_LEAVING });
    fake_run_until_idle(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 2);
}

TEST(a_rank_that_crashes_because_another_stopped_is_not_charged)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2\nretries: 0");
    engine_halt(&fixture->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    fake_run_until_idle(fixture);
    end(fixture, 2, FAILURE);
    end(fixture, 1, CANCELLED);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_PENDING);
    assert_int_equal(fixture->row.failures, 0);
}

TEST(a_failure_before_a_stop_stands)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2\nretries: 0");
    end(fixture, 2, FAILURE);
    engine_halt(&fixture->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    fake_run_until_idle(fixture);
    end(fixture, 1, CANCELLED);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
}

TEST(a_save_that_another_ranks_failure_cut_short_is_suspect)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2\nretries: 1");
    assert_true(fake_commit(fixture, 1, 1));
    end(fixture, 2, FAILURE);
    end(fixture, 1, CANCELLED);
    fake_wait(fixture, MINUTE_MS);
    end(fixture, 1, FAILURE);
    end(fixture, 2, FAILURE);
    assert_int_equal(fake_running_task(fixture, 1)->row.attempts, 3);
    assert_int_equal(fake_running_task(fixture, 1)->row.restored, 0);
}

TEST(only_rank_0_commits)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2");
    struct transfer transfer = {
        true, { FOLDER_CHECKPOINT, 1, checkpoint_id(1, 1) }, 2, 1, .token = ""
    };
    assert_false(worker_events_checkpoint(&fixture->engine, &transfer, fixture->now_ms));
}

TEST(a_new_coordinator_gets_the_endings_again)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2");
    end(fixture, 1, SUCCESS);
    assert_int_equal(fake_count_actions(fixture, ACTION_ACK), 0);
    fixture_restart(fixture);
    struct attempt_id held = { 1, 1 };
    fake_hello(fixture, 1, &held);
    fake_hello(fixture, 2, &held);
    end(fixture, 1, SUCCESS);
    end(fixture, 2, SUCCESS);
    assert_int_equal(fake_count_actions(fixture, ACTION_ASSIGN), 0);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_SUCCEEDED);
    assert_int_equal(fixture->row.attempts, 1);
}

TEST(a_new_coordinator_finds_out_that_a_rank_was_lost)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2");
    lose(fixture, 1);
    fixture_restart(fixture);
    fake_hello(fixture, 2, &(struct attempt_id){ 1, 1 });
    fake_run_until_idle(fixture);
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 1);
    end(fixture, 2, CANCELLED);
    assert_string_equal(fixture_row(fixture, 1)->reason,
                        "interrupted: one of its workers was lost");
    fake_hello(fixture, 3, NULL);
    fake_hello(fixture, 4, NULL);
    fake_run_until_idle(fixture);
    assert_int_equal(fake_running_task(fixture, 1)->row.attempts, 2);
}

TEST(a_worker_that_never_starts_ends_the_run_though_the_others_do)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "nodes: 2");
    for (int tries = 0; tries < 20 && engine_is_active(&fixture->engine); tries++) {
        fixture->now_ms += MINUTE_MS;
        fixture_schedule(fixture);
        fake_hello(fixture, fixture->engine.run.last_worker - 1, NULL);
        lose(fixture, fixture->engine.run.last_worker);
    }
    assert_int_equal(fixture->engine.run.state, RUN_FAILED);
}

TEST(a_large_gang_that_fails_to_start_counts_once)
{
    AUTO(fixture_free) struct fixture *fixture = fixture_new(1, 1, "nodes: 8");
    fixture_schedule(fixture);
    while (fixture->engine.worker_count > 0)
        worker_events_worker_gone(&fixture->engine, fixture->engine.workers[0],
                                  (struct worker_exit){ .how = "died" }, fixture->now_ms);
    fake_wait(fixture, MINUTE_MS);
    assert_int_equal(fake_running_task(fixture, 1)->row.worker, 9);
}

TEST(rays_head_decides_how_its_task_ends)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 2\nlauncher: ray");
    end(fixture, 1, SUCCESS);
    assert_int_equal(fake_count_actions(fixture, ACTION_CANCEL), 1);
    end(fixture, 2, FAILURE);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_SUCCEEDED);
}

TEST(prepare_runs_on_one_worker)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "nodes: 3\nprepare: clean");
    assert_int_equal(fixture->engine.worker_count, 1);
    fake_exit(fixture, PREPARE_TASK, 0);
    fixture_restart(fixture);
    assert_int_equal(fixture->engine.worker_count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(fixture->engine.workers[i]->rank, i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rank_starts_before_all_have_come),
        cmocka_unit_test(incomplete_gangs_do_not_compete_for_capacity),
        cmocka_unit_test(an_incomplete_gang_is_released_and_tries_again_later),
        cmocka_unit_test(how_long_a_gang_holds_room_depends_on_the_prospects_of_the_rest),
        cmocka_unit_test(
            tries_without_room_back_off_cost_nothing_and_sometimes_wait_for_an_autoscaler),
        cmocka_unit_test(a_sign_of_an_autoscaler_keeps_a_gang_that_was_about_to_let_go),
        cmocka_unit_test(a_resume_ends_the_pause),
        cmocka_unit_test(a_gang_that_is_lost_in_the_pause_is_replaced_at_once),
        cmocka_unit_test(a_gang_that_is_only_slow_to_start_gets_longer),
        cmocka_unit_test(a_task_succeeds_once_every_rank_has_and_its_gang_is_reused),
        cmocka_unit_test(the_other_ranks_lines_join_the_log_whole_and_once),
        cmocka_unit_test(a_rank_that_fails_stops_the_others_and_is_named),
        cmocka_unit_test(a_rank_that_only_lost_a_peer_is_not_the_cause),
        cmocka_unit_test(the_reason_is_the_scripts_error_and_not_torchruns_account_of_it),
        cmocka_unit_test(a_lost_worker_costs_no_retry_and_a_new_gang_resumes),
        cmocka_unit_test(sigterm_to_one_worker_stops_every_rank),
        cmocka_unit_test(a_rank_that_crashes_because_another_stopped_is_not_charged),
        cmocka_unit_test(a_failure_before_a_stop_stands),
        cmocka_unit_test(a_save_that_another_ranks_failure_cut_short_is_suspect),
        cmocka_unit_test(only_rank_0_commits),
        cmocka_unit_test(a_new_coordinator_gets_the_endings_again),
        cmocka_unit_test(a_new_coordinator_finds_out_that_a_rank_was_lost),
        cmocka_unit_test(a_worker_that_never_starts_ends_the_run_though_the_others_do),
        cmocka_unit_test(a_large_gang_that_fails_to_start_counts_once),
        cmocka_unit_test(rays_head_decides_how_its_task_ends),
        cmocka_unit_test(prepare_runs_on_one_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
