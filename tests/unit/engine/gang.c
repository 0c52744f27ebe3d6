#include "fake_workers.h"

#include "engine/wait_reason.h"
#include "engine/worker_events.h"

#define SUCCESS ((struct ending){ .outcome = OUTCOME_EXITED })
#define FAILURE ((struct ending){ .outcome = OUTCOME_EXITED, .code = 1 })
#define CANCELLED ((struct ending){ .outcome = OUTCOME_CANCELLED })

static void say(struct rig *rig, int64_t worker, struct message message)
{
    worker_events_message(&rig->engine, worker, &message, ++rig->now_ms);
}

static void print(struct rig *rig, int64_t worker, enum stream stream, int64_t offset,
                  const char *text)
{
    struct output output = {
        task_attempt(play_task(rig, 1)), stream, offset, { text, strlen(text) }
    };
    say(rig, worker, (struct message){ MESSAGE_OUTPUT, .output = output });
}

static void end(struct rig *rig, int64_t worker, struct ending ending)
{
    ending.id = task_attempt(play_task(rig, 1));
    say(rig, worker, (struct message){ MESSAGE_ENDING, .ending = ending });
    play_settle(rig);
}

static void lose(struct rig *rig, int64_t worker)
{
    worker_events_worker_gone(&rig->engine, engine_worker(&rig->engine, worker),
                              (struct worker_exit){ .how = "was evicted" }, ++rig->now_ms);
    play_settle(rig);
}

static void assert_waiting(struct rig *rig, const char *expected)
{
    AUTO(buf_free) struct buf why = { 0 };
    wait_reason_explain(&rig->engine, rig->now_ms, &why);
    assert_string_equal(buf_str(&why), expected);
}

/* Only the first worker of the run's first gang finds room. */
static struct rig *start_short(const char *keys)
{
    struct rig *rig = rig_new(9, 1, keys);
    rig_schedule(rig);
    play_greet(rig, 1, NULL);
    worker_events_worker_waiting(&rig->engine, engine_worker(&rig->engine, 2), "no GPU is free",
                                 true);
    rig_schedule(rig);
    return rig;
}

TEST(no_rank_starts_before_all_have_come)
{
    AUTO(rig_free) struct rig *rig = start_short("nodes: 2");
    assert_int_equal(play_count(rig, ACTION_ASSIGN), 0);
    assert_waiting(rig, "a task needs 2 workers at once, and has 1: no GPU is free");
    play_settle(rig);
    assert_int_equal(play_count(rig, ACTION_ASSIGN), 2);
    assert_int_equal(rig->engine.run.counts[TASK_RUNNING], 1);
}

TEST(gangs_do_not_share_out_the_room_among_themselves)
{
    AUTO(rig_free) struct rig *rig = start_short("nodes: 2\nparallel: 4");
    assert_int_equal(rig->engine.worker_count, 2);
    play_settle(rig);
    assert_int_equal(rig->engine.worker_count, 8);
    assert_int_equal(rig->engine.run.counts[TASK_RUNNING], 4);
}

TEST(an_incomplete_gang_is_released_and_tries_again_later)
{
    AUTO(rig_free) struct rig *rig = start_short("nodes: 2");
    rig->engine.rules.silence_ms = DAY_MS;
    rig->now_ms += RIG_PATIENCE_MS - 1;
    assert_int_equal(rig_schedule(rig), rig->now_ms + 1);
    assert_int_equal(play_count(rig, ACTION_RETIRE_WORKER), 0);
    play_wait(rig, 1);
    assert_int_equal(rig->engine.worker_count, 0);
    assert_true(play_has_told(rig, "the workers that came are released"));
    assert_waiting(rig, "pausing, so that others can have the room; at the last try a task needs 2 "
                        "workers at once, and has 1: no GPU is free");
    play_wait(rig, RIG_PATIENCE_MS / 4);
    assert_int_equal(play_task(rig, 1)->row.worker, 3);
}

TEST(a_resume_ends_the_pause)
{
    AUTO(rig_free) struct rig *rig = start_short("nodes: 2");
    play_wait(rig, RIG_PATIENCE_MS);
    engine_halt(&rig->engine, RUN_STOPPED, NULL, 0);
    play_settle(rig);
    rig_resume(rig, false);
    play_settle(rig);
    assert_int_equal(play_task(rig, 1)->row.worker, 3);
}

TEST(a_gang_that_is_lost_in_the_pause_is_replaced_at_once)
{
    AUTO(rig_free) struct rig *rig = start_short("nodes: 2\nparallel: 2");
    play_greet(rig, 2, NULL);
    rig_schedule(rig);
    play_greet(rig, 3, NULL);
    worker_events_worker_waiting(&rig->engine, engine_worker(&rig->engine, 4), "no GPU is free",
                                 true);
    rig_schedule(rig);
    play_wait(rig, RIG_PATIENCE_MS);
    assert_int_equal(rig->engine.worker_count, 2);
    lose(rig, 1);
    lose(rig, 2);
    assert_int_equal(play_task(rig, 2)->row.worker, 5);
    assert_int_equal(rig->engine.worker_count, 2);
}

TEST(a_gang_that_is_only_slow_to_start_gets_longer)
{
    AUTO(rig_free) struct rig *rig = start_short("nodes: 2");
    rig->engine.rules.silence_ms = DAY_MS;
    worker_events_worker_waiting(&rig->engine, engine_worker(&rig->engine, 2), "pulling", false);
    rig->now_ms += 2 * RIG_PATIENCE_MS;
    rig_schedule(rig);
    assert_int_equal(play_count(rig, ACTION_RETIRE_WORKER), 0);
    rig->engine.workers[0]->last_message_ms = rig->now_ms;
    assert_waiting(rig, "pulling");
}

TEST(a_task_succeeds_once_every_rank_has_and_its_gang_stays_warm)
{
    AUTO(rig_free) struct rig *rig = play_start(2, 1, LOSS "nodes: 2");
    print(rig, 1, STREAM_STDOUT, 0, "loss=2\n");
    print(rig, 2, STREAM_STDOUT, 0, "loss=1\n");
    end(rig, 1, SUCCESS);
    assert_waiting(rig, "");
    play_wait(rig, MINUTE_MS);
    assert_waiting(rig, "rank 0 of task 1 has finished, but rank 1 has not");
    assert_int_equal(play_count(rig, ACTION_CANCEL), 0);
    end(rig, 2, SUCCESS);
    assert_int_equal(rig_row(rig, 1)->state, TASK_SUCCEEDED);
    assert_true(rig->row.value == 2);
    assert_int_equal(play_task(rig, 2)->row.worker, 1);
}

TEST(the_other_ranks_lines_join_the_log_whole_and_once)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2");
    print(rig, 2, STREAM_STDOUT, 0, "1%\r99%\r\nha");
    print(rig, 1, STREAM_STDOUT, 0, "mine\n");
    print(rig, 2, STREAM_STDOUT, 8, "half\nlast");
    end(rig, 2, SUCCESS);
    AUTO(buf_free) struct buf log = { 0 };
    rig_read_log(rig, (struct attempt_id){ 1, 1 }, &log);
    assert_string_equal(buf_str(&log), "[rank 1] 99%\nmine\n[rank 1] half\n[rank 1] last\n");
}

TEST(a_rank_that_fails_stops_the_others_and_is_named)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 3");
    print(rig, 2, STREAM_STDERR, 0, "ValueError\n");
    end(rig, 2, FAILURE);
    assert_int_equal(play_count(rig, ACTION_CANCEL), 2);
    end(rig, 1, CANCELLED);
    end(rig, 3, FAILURE);
    assert_string_equal(rig_row(rig, 1)->reason, "rank 1: exit status 1: ValueError");
    assert_int_equal(rig->row.failures, 1);
}

TEST(a_rank_that_only_lost_touch_is_not_the_cause)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2");
    print(rig, 2, STREAM_STDERR, 0, "RuntimeError: Connection closed by peer\n");
    end(rig, 2, FAILURE);
    assert_int_equal(play_count(rig, ACTION_CANCEL), 0);
    print(rig, 1, STREAM_STDERR, 0, "ValueError\n");
    end(rig, 1, FAILURE);
    assert_string_equal(rig_row(rig, 1)->reason, "rank 0: exit status 1: ValueError");
}

TEST(the_reason_is_the_scripts_error_and_not_torchruns_account_of_it)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 1");
    print(rig, 1, STREAM_STDERR, 0,
          "[rank0]: KeyError: 'lr'\n"
          "E0101 torch/distributed/elastic/multiprocessing/api.py:9] failed (exitcode: 1)\n"
          "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n=======\n");
    end(rig, 1, FAILURE);
    assert_string_equal(rig_row(rig, 1)->reason, "exit status 1: [rank0]: KeyError: 'lr'");
}

TEST(a_lost_worker_costs_no_retry_and_a_new_gang_resumes)
{
    for (int64_t lost = 1; lost <= 2; lost++) {
        AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2\nretries: 0");
        assert_true(play_commit(rig, 1, 1));
        end(rig, 3 - lost, FAILURE);
        lose(rig, lost);
        const struct task *task = play_task(rig, 1);
        assert_int_equal(task->row.attempts, 2);
        assert_int_equal(task->row.failures, 0);
        assert_int_equal(task->row.restored, checkpoint_id(1, 1));
        assert_int_equal(task->row.worker, 3);
        assert_int_equal(rig->engine.worker_count, 2);
    }
}

TEST(notice_to_one_worker_reaches_every_rank)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2");
    say(rig, 2, (struct message){ .type = MESSAGE_LEAVING });
    play_settle(rig);
    assert_int_equal(play_count(rig, ACTION_CANCEL), 2);
}

TEST(a_rank_that_crashes_of_anothers_stop_is_not_charged)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2\nretries: 0");
    engine_halt(&rig->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    play_settle(rig);
    end(rig, 2, FAILURE);
    end(rig, 1, CANCELLED);
    assert_int_equal(rig_row(rig, 1)->state, TASK_PENDING);
    assert_int_equal(rig->row.failures, 0);
}

TEST(a_failure_before_a_stop_stands)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2\nretries: 0");
    end(rig, 2, FAILURE);
    engine_halt(&rig->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    play_settle(rig);
    end(rig, 1, CANCELLED);
    assert_int_equal(rig_row(rig, 1)->state, TASK_FAILED);
}

TEST(a_save_that_another_ranks_failure_cut_short_is_doubted)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2\nretries: 1");
    assert_true(play_commit(rig, 1, 1));
    end(rig, 2, FAILURE);
    end(rig, 1, CANCELLED);
    play_wait(rig, MINUTE_MS);
    end(rig, 1, FAILURE);
    end(rig, 2, FAILURE);
    assert_int_equal(play_task(rig, 1)->row.attempts, 3);
    assert_int_equal(play_task(rig, 1)->row.restored, 0);
}

TEST(only_rank_0_commits)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2");
    struct transfer transfer = {
        true, { FOLDER_CHECKPOINT, 1, checkpoint_id(1, 1) }, 2, 1, .token = ""
    };
    assert_false(worker_events_checkpoint(&rig->engine, &transfer, rig->now_ms));
}

TEST(a_new_coordinator_hears_the_endings_again)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2");
    end(rig, 1, SUCCESS);
    assert_int_equal(play_count(rig, ACTION_ACK), 0);
    rig_restart(rig);
    struct attempt_id held = { 1, 1 };
    play_greet(rig, 1, &held);
    play_greet(rig, 2, &held);
    end(rig, 1, SUCCESS);
    end(rig, 2, SUCCESS);
    assert_int_equal(play_count(rig, ACTION_ASSIGN), 0);
    assert_int_equal(rig_row(rig, 1)->state, TASK_SUCCEEDED);
    assert_int_equal(rig->row.attempts, 1);
}

TEST(a_new_coordinator_finds_out_that_a_rank_was_lost)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2");
    lose(rig, 1);
    rig_restart(rig);
    play_greet(rig, 2, &(struct attempt_id){ 1, 1 });
    play_settle(rig);
    assert_int_equal(play_count(rig, ACTION_CANCEL), 1);
    end(rig, 2, CANCELLED);
    assert_string_equal(rig_row(rig, 1)->reason, "interrupted: one of its workers was lost");
    play_greet(rig, 3, NULL);
    play_greet(rig, 4, NULL);
    play_settle(rig);
    assert_int_equal(play_task(rig, 1)->row.attempts, 2);
}

TEST(a_worker_that_never_starts_ends_the_run_though_the_others_do)
{
    AUTO(rig_free) struct rig *rig = rig_new(1, 1, "nodes: 2");
    for (int tries = 0; tries < 20 && engine_is_active(&rig->engine); tries++) {
        rig->now_ms += MINUTE_MS;
        rig_schedule(rig);
        play_greet(rig, rig->engine.run.last_worker - 1, NULL);
        lose(rig, rig->engine.run.last_worker);
    }
    assert_int_equal(rig->engine.run.state, RUN_FAILED);
}

TEST(a_large_gang_that_fails_to_start_counts_once)
{
    AUTO(rig_free) struct rig *rig = rig_new(1, 1, "nodes: 8");
    rig_schedule(rig);
    while (rig->engine.worker_count > 0)
        worker_events_worker_gone(&rig->engine, rig->engine.workers[0],
                                  (struct worker_exit){ .how = "died" }, rig->now_ms);
    play_wait(rig, MINUTE_MS);
    assert_int_equal(play_task(rig, 1)->row.worker, 9);
}

TEST(rays_head_decides_how_its_task_ends)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 2\nlauncher: ray");
    end(rig, 1, SUCCESS);
    assert_int_equal(play_count(rig, ACTION_CANCEL), 1);
    end(rig, 2, FAILURE);
    assert_int_equal(rig_row(rig, 1)->state, TASK_SUCCEEDED);
}

TEST(prepare_runs_on_one_worker)
{
    AUTO(rig_free) struct rig *rig = play_start(1, 1, "nodes: 3\nprepare: clean");
    assert_int_equal(rig->engine.worker_count, 1);
    play_exit(rig, PREPARE_TASK, 0);
    rig_restart(rig);
    assert_int_equal(rig->engine.worker_count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(rig->engine.workers[i]->rank, i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_rank_starts_before_all_have_come),
        cmocka_unit_test(gangs_do_not_share_out_the_room_among_themselves),
        cmocka_unit_test(an_incomplete_gang_is_released_and_tries_again_later),
        cmocka_unit_test(a_resume_ends_the_pause),
        cmocka_unit_test(a_gang_that_is_lost_in_the_pause_is_replaced_at_once),
        cmocka_unit_test(a_gang_that_is_only_slow_to_start_gets_longer),
        cmocka_unit_test(a_task_succeeds_once_every_rank_has_and_its_gang_stays_warm),
        cmocka_unit_test(the_other_ranks_lines_join_the_log_whole_and_once),
        cmocka_unit_test(a_rank_that_fails_stops_the_others_and_is_named),
        cmocka_unit_test(a_rank_that_only_lost_touch_is_not_the_cause),
        cmocka_unit_test(the_reason_is_the_scripts_error_and_not_torchruns_account_of_it),
        cmocka_unit_test(a_lost_worker_costs_no_retry_and_a_new_gang_resumes),
        cmocka_unit_test(notice_to_one_worker_reaches_every_rank),
        cmocka_unit_test(a_rank_that_crashes_of_anothers_stop_is_not_charged),
        cmocka_unit_test(a_failure_before_a_stop_stands),
        cmocka_unit_test(a_save_that_another_ranks_failure_cut_short_is_doubted),
        cmocka_unit_test(only_rank_0_commits),
        cmocka_unit_test(a_new_coordinator_hears_the_endings_again),
        cmocka_unit_test(a_new_coordinator_finds_out_that_a_rank_was_lost),
        cmocka_unit_test(a_worker_that_never_starts_ends_the_run_though_the_others_do),
        cmocka_unit_test(a_large_gang_that_fails_to_start_counts_once),
        cmocka_unit_test(rays_head_decides_how_its_task_ends),
        cmocka_unit_test(prepare_runs_on_one_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
