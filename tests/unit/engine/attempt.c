#include "fake_workers.h"

#include <signal.h>

#include "engine/attempt.h"
#include "engine/batch/batch_attempt.h"

static const struct ending lost = { .outcome = OUTCOME_LOST, .detail = "it went" };

TEST(each_outcome_gets_its_state_charge_and_reason)
{
    static const struct {
        const char *printed;
        enum outcome outcome;
        int code;
        enum task_state state;
        int failures;
        int interruptions;
        const char *reason;
    } cases[] = {
        { "loss=1\n", OUTCOME_EXITED, 0, TASK_SUCCEEDED, 0, 0, "" },
        { "loss=1", OUTCOME_EXITED, 0, TASK_SUCCEEDED, 0, 0, "" },
        { "loss=nan\nloss=1\n", OUTCOME_EXITED, 0, TASK_SUCCEEDED, 0, 0, "" },
        { "loss=1\nloss=nan\n", OUTCOME_EXITED, 0, TASK_DIVERGED, 0, 0, "its last loss was nan" },
        { "loss=inf\n", OUTCOME_EXITED, 1, TASK_DIVERGED, 0, 0, "its last loss was inf" },
        { "loss=1\n", OUTCOME_EXITED, 3, TASK_FAILED, 1, 0, "exit status 3" },
        { "", OUTCOME_SIGNALLED, SIGSEGV, TASK_FAILED, 1, 0, "killed by SIGSEGV (signal 11)" },
        { "", OUTCOME_SIGNALLED, SIGKILL, TASK_FAILED, 1, 0,
          "killed by SIGKILL (signal 9), which often means that memory ran out" },
        { "loss=1\n", OUTCOME_TIMED_OUT, 0, TASK_FAILED, 1, 0, "timed out after 2h00m" },
        { "los=1\n", OUTCOME_EXITED, 0, TASK_FAILED, 0, 0,
          "the metric loss never appeared; these did: los; did you mean los in \"los=1\"?" },
        { "loss=1\n", OUTCOME_BAD_FOLDER, 0, TASK_PENDING, 0, 0, "why" },
        { "", OUTCOME_BROKEN, 0, TASK_FAILED, 1, 0, "why" },
        { "", OUTCOME_NO_SPACE, 1, TASK_PENDING, 0, 0, "the disk is full: why" },
        { "", OUTCOME_NO_FOLDER, 0, TASK_PENDING, 0, 0,
          "the run's folder cannot be entered: why; put it back" },
        { "loss=1\n", OUTCOME_CANCELLED, 0, TASK_PENDING, 0, 0, "stopped" },
        { "loss=1\n", OUTCOME_INTERRUPTED, 0, TASK_PENDING, 0, 1,
          "interrupted: its worker was told to end" },
        { "loss=nan\n", OUTCOME_LOST, 0, TASK_PENDING, 0, 1, "interrupted: why" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free)
        struct fixture *fixture = fake_start(1, 1, LOSS "retries: 0\ntimeout: 2h");
        fake_print(fixture, 1, cases[i].printed);
        fake_end(
            fixture, 1,
            (struct ending){ { 0 }, cases[i].outcome, cases[i].code, "why", .has_output = true });
        fixture_save(fixture);
        const struct task_record *row = fixture_row(fixture, 1);
        bool succeeded = cases[i].state == TASK_SUCCEEDED;
        assert_string_equal(row->reason ? row->reason : "", cases[i].reason);
        assert_int_equal(row->state, cases[i].state);
        assert_int_equal(row->failures, cases[i].failures);
        assert_int_equal(row->interruptions, cases[i].interruptions);
        bool spoiled = cases[i].outcome == OUTCOME_BAD_FOLDER;
        assert_int_equal(row->output, !spoiled);
        assert_int_equal(row->unscored, strstr(cases[i].reason, "never appeared") != NULL);
        assert_int_equal(fixture->engine.run.batch.best_task, succeeded);
        assert_int_equal(fake_has_discarded(fixture, (struct folder_id){ FOLDER_OUTPUT, 1, 1 }),
                         spoiled);
        assert_int_equal(engine_is_halting(&fixture->engine),
                         spoiled || cases[i].outcome == OUTCOME_NO_SPACE ||
                             cases[i].outcome == OUTCOME_NO_FOLDER);
    }
}

TEST(a_failure_quotes_the_last_line_of_stderr_even_after_a_restart)
{
    for (int restarts = 0; restarts < 2; restarts++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "retries: 0");
        fake_output(fixture, 1, STREAM_STDERR, 0, "Traceback\n  KeyError: \x1b'lr'\n\n");
        fixture_save(fixture);
        if (restarts)
            fixture_restart(fixture);
        fake_exit(fixture, 1, 1);
        assert_string_equal(fixture_row(fixture, 1)->reason, "exit status 1: KeyError: \\x1b'lr'");
    }
}

TEST(a_missing_metric_shows_the_names_that_did_appear)
{
    static const char *const cases[][2] = {
        { "los=1 acc=2\n", "the metric loss never appeared; these did: los, acc; did you mean los "
                           "in \"los=1 acc=2\"?" },
        { "acc=2\n", "the metric loss never appeared; these did: acc" },
        { "hello\n", "the metric loss never appeared, nor any other; print a line such as "
                     "loss=0.5, or set metric.pattern" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS "retries: 0");
        fake_print(fixture, 1, cases[i][0]);
        fake_exit(fixture, 1, 0);
        assert_string_equal(fixture_row(fixture, 1)->reason, cases[i][1]);
        assert_int_equal(fixture->engine.run.state, RUN_FAILED);
    }
}

TEST(the_pause_before_a_retry_doubles_up_to_a_minute)
{
    static const int64_t seconds[] = { 1, 2, 4, 8, 16, 32, 60, 60 };
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "retries: 8");
    for (size_t i = 0; i < ARRAY_LEN(seconds); i++) {
        fake_exit(fixture, 1, 1);
        fake_wait(fixture, seconds[i] * SECOND_MS - 1);
        assert_int_equal(fixture_row(fixture, 1)->state, TASK_PENDING);
        assert_int_equal(fixture_schedule(fixture), fixture->now_ms + 1);
        fake_wait(fixture, 1);
    }
    fake_exit(fixture, 1, 1);
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    assert_string_equal(fixture->engine.run.reason, "1 of 1 task failed");
}

TEST(only_a_long_attempt_that_commits_escapes_the_cap_on_interruptions)
{
    static const struct {
        int64_t lasts_ms;
        bool commits;
        enum task_state state;
    } cases[] = {
        { SECOND_MS, true, TASK_FAILED },
        { HOUR_MS, false, TASK_FAILED },
        { HOUR_MS, true, TASK_RUNNING },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "retries: 0");
        for (int count = 0; count < MAX_INTERRUPTIONS; count++) {
            fake_wait(fixture, cases[i].lasts_ms);
            if (cases[i].commits)
                assert_true(fake_commit(fixture, 1, 1));
            fake_end(fixture, 1, lost);
            fake_run_until_idle(fixture);
        }
        const struct task_record *row = fixture_row(fixture, 1);
        assert_int_equal(row->state, cases[i].state);
        assert_int_equal(row->failures, 0);
        if (row->state == TASK_FAILED)
            assert_contains(row->reason, "After 20 interruptions in a row");
    }
}

TEST(a_value_is_the_best_report_or_the_last)
{
    static const struct {
        const char *keys;
        double value;
    } cases[] = {
        { LOSS, 1 },
        { "metric: {name: loss, goal: maximize}", 3 },
        { "metric: {name: loss, goal: minimize, summary: last}", 2 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, cases[i].keys);
        fake_print(fixture, 1, "loss=3\nloss=1\nloss=2\n");
        fake_exit(fixture, 1, 0);
        assert_true(fixture_row(fixture, 1)->value == cases[i].value);
    }
}

TEST(a_tie_goes_to_the_earlier_task_whichever_ends_first)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(3, 3, LOSS "parallel: 3");
    static const int64_t order[] = { 2, 1, 3 };
    for (size_t i = 0; i < ARRAY_LEN(order); i++) {
        fake_print(fixture, order[i], "loss=1\n");
        fake_exit(fixture, order[i], 0);
    }
    assert_int_equal(fixture->engine.run.batch.best_task, 1);
}

TEST(a_retry_from_the_beginning_forgets_the_earlier_reports)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    fake_print(fixture, 1, "loss=1 old=1\n");
    fake_exit(fixture, 1, 1);
    fake_wait(fixture, MINUTE_MS);
    fake_print(fixture, 1, "loss=5\n");
    fake_exit(fixture, 1, 0);
    assert_true(fixture_row(fixture, 1)->value == 5);
    assert_string_equal(fixture_row(fixture, 1)->metrics, "{\"loss\": 5.0}");
}

TEST(an_output_stays_until_a_later_attempt_replaces_it_or_succeeds)
{
    static const struct {
        struct ending ending;
        int64_t output;
    } attempts[] = {
        { { .outcome = OUTCOME_EXITED, .code = 1, .has_output = true }, 1 },
        { { .outcome = OUTCOME_INTERRUPTED }, 1 },
        { { .outcome = OUTCOME_TIMED_OUT, .has_output = true }, 3 },
        { { .outcome = OUTCOME_EXITED, .code = 1 }, 3 },
        { { .outcome = OUTCOME_EXITED }, 0 },
    };
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "retries: 3");
    for (int64_t i = 0; i < (int64_t)ARRAY_LEN(attempts); i++) {
        fake_end(fixture, 1, attempts[i].ending);
        fake_wait(fixture, MINUTE_MS);
        assert_int_equal(fixture_row(fixture, 1)->output, attempts[i].output);
        for (int64_t attempt = 1; attempt <= MIN(i + 1, 4); attempt++)
            assert_int_equal(
                fake_has_discarded(fixture, (struct folder_id){ FOLDER_OUTPUT, 1, attempt }),
                attempt != attempts[i].output);
    }
}

TEST(a_batch_that_never_gives_the_metric_is_neither_split_nor_tried_again)
{
    AUTO(fixture_free)
    struct fixture *fixture =
        fixture_from_file("command: train ${items}\nitems: {list: [a, b], batch: 2}\n" LOSS, 1);
    strlist_add(&fixture->engine.batch.item_buffer.ready, "a");
    strlist_add(&fixture->engine.batch.item_buffer.ready, "b");
    fixture->engine.run.batch.items_known = 2;
    fake_run_until_idle(fixture);
    assert_int_equal(fake_running_task(fixture, 1)->row.item_count, 2);
    fake_exit(fixture, 1, 0);
    fake_wait(fixture, MINUTE_MS);
    assert_true(fixture_row(fixture, 1)->unscored);
    assert_int_equal(fixture_row(fixture, 1)->attempts, 1);
    assert_int_equal(fixture->engine.run.last_task, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_outcome_gets_its_state_charge_and_reason),
        cmocka_unit_test(a_failure_quotes_the_last_line_of_stderr_even_after_a_restart),
        cmocka_unit_test(a_missing_metric_shows_the_names_that_did_appear),
        cmocka_unit_test(the_pause_before_a_retry_doubles_up_to_a_minute),
        cmocka_unit_test(only_a_long_attempt_that_commits_escapes_the_cap_on_interruptions),
        cmocka_unit_test(a_value_is_the_best_report_or_the_last),
        cmocka_unit_test(a_tie_goes_to_the_earlier_task_whichever_ends_first),
        cmocka_unit_test(a_retry_from_the_beginning_forgets_the_earlier_reports),
        cmocka_unit_test(an_output_stays_until_a_later_attempt_replaces_it_or_succeeds),
        cmocka_unit_test(a_batch_that_never_gives_the_metric_is_neither_split_nor_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
