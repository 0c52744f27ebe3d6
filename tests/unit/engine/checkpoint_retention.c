#include "fake_workers.h"

#include <signal.h>

/* One letter for each thing that an attempt does: c commits, r reports, and the rest end it. */
static void act(struct fixture *fixture, const char *script)
{
    static const struct {
        char letter;
        struct ending ending;
    } endings[] = {
        { 'S', { .outcome = OUTCOME_EXITED } },
        { 'F', { .outcome = OUTCOME_EXITED, .code = 1 } },
        { 'K', { .outcome = OUTCOME_SIGNALLED, .code = SIGKILL } },
        { 'I', { .outcome = OUTCOME_INTERRUPTED } },
    };
    for (int64_t commits = 0; *script; script++) {
        if (*script == 'c')
            assert_true(fake_commit(fixture, 1, ++commits));
        if (*script == 'r')
            fake_print(fixture, 1, "loss=1\n");
        for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
            if (endings[i].letter != *script)
                continue;
            fake_end(fixture, 1, endings[i].ending);
            fake_wait(fixture, MINUTE_MS);
            commits = 0;
        }
    }
}

/* The second commit of the first attempt is 12. */
static int64_t short_id(int64_t id)
{
    return 10 * checkpoint_attempt(id) + id - checkpoint_id(checkpoint_attempt(id), 0);
}

static void assert_only_the_rest_is_discarded(struct fixture *fixture, const char *script)
{
    const struct task_record *row = fixture_row(fixture, 1);
    for (int64_t attempt = 1, commits = 0; *script; script++) {
        if (*script == ' ') {
            attempt++;
            commits = 0;
        } else if (*script == 'c') {
            struct folder_id folder = { FOLDER_CHECKPOINT, 1, checkpoint_id(attempt, ++commits) };
            assert_int_equal(fake_has_discarded(fixture, folder),
                             folder.number != row->latest.id && folder.number != row->previous.id);
        }
    }
}

TEST(an_attempt_starts_from_the_newest_checkpoint_that_may_work)
{
    static const struct {
        const char *script;
        int restored, latest, previous, failures;
    } cases[] = {
        /* The last two are kept, and a result keeps only the one that led to it. */
        { "rcrcrcI", 13, 13, 12, 0 },
        { "rcrcS", 0, 12, 0, 0 },
        { "rcrcI F rS", 11, 11, 0, 0 },
        /* A kill, or a failure after real work, says nothing about the checkpoint. */
        { "rcrcI K", 12, 12, 11, 1 },
        { "rcrcI rF", 12, 12, 11, 1 },
        /* A failure to resume is free only if the save may have been cut short. */
        { "rcrcI F", 11, 12, 11, 0 },
        { "rcrcF F", 11, 12, 11, 2 },
        { "rcrcI rI F", 11, 12, 11, 1 },
        /* If the one before fails too, the newer was not the cause. */
        { "rcrcI F F", 12, 12, 11, 1 },
        /* If it works, its first commit replaces the bad one. */
        { "rcrcI F rcI", 31, 31, 11, 0 },
        /* A copy from an attempt that never got going does not push out the good one. */
        { "rcrcI cF", 11, 21, 11, 0 },
        /* Starting over is the last resort. */
        { "rcI F F", 11, 11, 0, 2 },
        { "rcI F F F", 0, 11, 0, 2 },
        { "rcI F F F rcI", 51, 51, 11, 2 },
        { "rcI F F F rS", 0, 0, 0, 2 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS "retries: 2");
        act(fixture, cases[i].script);
        const struct task_record *row = fixture_row(fixture, 1);
        const char *script = cases[i].script;
        AUTO_FREE char *got = xasprintf("%s: %d %d %d %d", script, (int)short_id(row->restored),
                                        (int)short_id(row->latest.id),
                                        (int)short_id(row->previous.id), (int)row->failures);
        AUTO_FREE char *wanted = xasprintf("%s: %d %d %d %d", script, cases[i].restored,
                                           cases[i].latest, cases[i].previous, cases[i].failures);
        assert_string_equal(got, wanted);
        assert_only_the_rest_is_discarded(fixture, script);
    }
}

TEST(a_task_that_never_resumes_still_runs_out_of_retries)
{
    static const char *const rounds[] = { "F", "cF", "ccF" };
    for (size_t i = 0; i < ARRAY_LEN(rounds); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS "retries: 2");
        act(fixture, "rcrcI");
        for (int round = 0; round < 6 && engine_is_active(&fixture->engine); round++)
            act(fixture, rounds[i]);
        assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    }
}

TEST(a_repeated_commit_is_kept_and_an_older_one_refused)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "");
    assert_true(fake_commit(fixture, 1, 2));
    assert_true(fake_commit(fixture, 1, 2));
    assert_false(fake_commit(fixture, 1, 1));
    assert_int_equal(fake_running_task(fixture, 1)->row.previous.id, 0);
    assert_int_equal(fake_count_actions(fixture, ACTION_DISCARD), 0);
}

TEST(reports_after_the_last_commit_are_dropped_unless_it_was_made_at_exit)
{
    for (int at_exit = 0; at_exit < 2; at_exit++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
        fake_print(fixture, 1, "loss=2\n");
        assert_true(fake_commit(fixture, 1, 1));
        fake_print(fixture, 1, "loss=1\n");
        fake_end(fixture, 1,
                 (struct ending){ .outcome = OUTCOME_INTERRUPTED, .committed_at_exit = at_exit });
        fake_run_until_idle(fixture);
        fake_print(fixture, 1, "loss=3\n");
        fake_exit(fixture, 1, 0);
        assert_true(fixture_row(fixture, 1)->value == (at_exit ? 1 : 2));
    }
}

TEST(a_failed_fallback_loses_no_report)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    fake_print(fixture, 1, "loss=2\n");
    assert_true(fake_commit(fixture, 1, 1));
    fake_print(fixture, 1, "loss=0.5\n");
    assert_true(fake_commit(fixture, 1, 2));
    act(fixture, "I F F rS");
    assert_int_equal(short_id(fixture_row(fixture, 1)->restored), 12);
    assert_true(fixture_row(fixture, 1)->value == 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_attempt_starts_from_the_newest_checkpoint_that_may_work),
        cmocka_unit_test(a_task_that_never_resumes_still_runs_out_of_retries),
        cmocka_unit_test(a_repeated_commit_is_kept_and_an_older_one_refused),
        cmocka_unit_test(reports_after_the_last_commit_are_dropped_unless_it_was_made_at_exit),
        cmocka_unit_test(a_failed_fallback_loses_no_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
