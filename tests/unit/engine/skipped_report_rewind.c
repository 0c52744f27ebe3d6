#include "fake_workers.h"

#include <ctype.h>

#include "engine/worker_events.h"

#define STEP "metric: {name: loss, step: epoch}\n"
#define WORK_MS (10 * SECOND_MS)

/* What the runner knows of the current attempt. */
struct saves {
    int64_t commits;
    int64_t saved_ms;
};

static void commit(struct fixture *fixture, char letter, struct saves *saves)
{
    const struct task *task = fake_running_task(fixture, 1);
    int64_t count = ++saves->commits;
    if (letter != 't' && letter != 'o')
        saves->saved_ms = fixture->now_ms;
    struct commit_notice notice = {
        .id = task_attempt(task),
        .commit = checkpoint_id(task->row.attempts, count),
        .working_only = letter == 'w',
        .at_exit = letter == 't',
        .same_save = letter == 'o',
        .answers_stop = letter == 't',
        .saved_ms = saves->saved_ms,
        .first_saved_ms = letter == 't' || letter == 'o' ? 0 : saves->saved_ms,
        .save_name = letter == 's',
    };
    worker_events_message(&fixture->engine, task->row.worker,
                          &(struct message){ MESSAGE_COMMIT, .commit = notice }, fixture->now_ms);
    assert_true(fake_commit(fixture, 1, count));
}

/* A digit is that epoch's report, whose loss is the attempt's number and then the epoch's, and r is
 * a report outside the loop. Each comes after some work, or at once after a !. These commit: c a
 * save, s a file of settings, o other files beside the same save, w working files alone, and t a
 * save that answers a stop. A dot is some work, and m is eleven minutes of it. R restarts the
 * coordinator, and the other capitals end the attempt. */
static void act(struct fixture *fixture, const char *script, bool prints_epoch)
{
    static const struct ending endings[] = {
        ['S'] = { .outcome = OUTCOME_EXITED },
        ['F'] = { .outcome = OUTCOME_EXITED, .code = 1 },
        ['I'] = { .outcome = OUTCOME_INTERRUPTED },
        ['B'] = { .outcome = OUTCOME_BAD_FOLDER, .code = 1, .detail = "a leftover" },
        ['L'] = { .outcome = OUTCOME_BAD_FOLDER, .detail = "a linked file" },
        ['N'] = { .outcome = OUTCOME_EXITED, .started_over = true },
        ['A'] = { .outcome = OUTCOME_EXITED, .read_appended = APPENDED_REPEATS },
        ['U'] = { .outcome = OUTCOME_EXITED, .read_appended = APPENDED_UNCLEAR },
        ['J'] = { .outcome = OUTCOME_INTERRUPTED, .started_over = true },
    };
    bool is_at_once = false;
    for (struct saves saves = { 0 }; *script; script++) {
        if (isdigit(*script) || *script == 'r') {
            int epoch = *script == 'r' ? 0 : *script - '0';
            AUTO_FREE char *line =
                xasprintf("%s=%d loss=%d%d\n", epoch && prints_epoch ? "epoch" : "n", epoch,
                          (int)fake_running_task(fixture, 1)->row.attempts, epoch);
            fixture->now_ms += is_at_once ? 0 : WORK_MS;
            is_at_once = false;
            fake_print(fixture, 1, line);
        } else if (*script == '!') {
            is_at_once = true;
        } else if (*script == '.') {
            fake_wait(fixture, WORK_MS);
        } else if (*script == 'm') {
            fake_wait(fixture, 11 * MINUTE_MS);
        } else if (islower(*script)) {
            commit(fixture, *script, &saves);
        } else if (*script == 'R') {
            struct attempt_id held = task_attempt(fake_running_task(fixture, 1));
            fixture_save(fixture);
            fixture_restart(fixture);
            fake_hello(fixture, fake_running_task(fixture, 1)->row.worker, &held);
        } else if (*script != ' ') {
            fake_end(fixture, 1, endings[(int)*script]);
            fake_wait(fixture, MINUTE_MS);
            if (*script == 'B' || *script == 'L')
                fixture_resume(fixture, false);
            fake_run_until_idle(fixture);
            saves = (struct saves){ 0 };
        }
    }
    fixture_save(fixture);
}

enum evidence {
    BY_STEP = 1,  /* metric.step */
    BY_EPOCH = 2, /* which is only printed */
    BY_COUNTER = BY_STEP | BY_EPOCH,
    BY_NONE = 4,
    BY_ANY = 7,
};

static void add_losses(const struct task_record *row, struct buf *out)
{
    struct curve curve = curve_decode(&row->curve);
    for (size_t i = 0; i < curve.len; i++)
        buf_addf(out, "%s%g", i ? " " : "", curve.points[i].value);
    curve_free(&curve);
}

static const struct {
    int evidence;
    const char *script, *losses;
} kept_reports[] = {
    { BY_ANY, "1c2c3I 34S", "11 12 23 24" },
    { BY_ANY, "1c2RI R2R3S", "11 22 23" },
    { BY_COUNTER, "1c2cI 2S", "11 22" },
    /* It saves, and then reports. */
    { BY_COUNTER, "c1c2I 3S", "11 12 23" },
    { BY_COUNTER, "c1c2I I c3I 4S", "11 12 33 44" },
    { BY_COUNTER, "c1c23I 3S", "11 12 23" },
    { BY_COUNTER, "w1w2I 3S", "11 12 23" },
    { BY_ANY, ".c!1.c!23I 3S", "11 12 23" },
    /* It reports before it trains, and then saves first. */
    { BY_COUNTER, "1..c2I 3S", "11 12 23" },
    /* It only writes its settings first. */
    { BY_ANY, "s1c2c3I 3S", "11 12 23" },
    { BY_COUNTER, "s1I 12S", "21 22" },
    /* It had nothing left to do. */
    { BY_ANY, "1cc2I S", "11 12" },
    /* It resumes by itself, with no commit. */
    { BY_COUNTER, "123I 34S", "11 12 23 24" },
    { BY_COUNTER, "12I r3S", "11 12 23" },
    { BY_STEP, "12I rS", "11 12" },
    /* It skips the report of its last save, and is taken back to the save before. */
    { BY_COUNTER, "1c2c3cI 5I 3c4c5S", "11 12 33 34 35" },
    { BY_COUNTER, "1w2w3wI w5I 3w4w5S", "11 12 33 34 35" },
    { BY_COUNTER, "1c2c3cI 5I 3cI 5I 3c4S", "11 12 53 54" },
    { BY_COUNTER, "cI 45I 12S", "31 32" },
    { BY_COUNTER, "1c2c3cI 7I 34S", "11 12 33 34" },
    { BY_COUNTER, "cI 2I cI 2I 12S", "51 52" },
    { BY_COUNTER, "cI c2S c1c2S", "31 32" },
    { BY_NONE, "cI c2c3S c1c2c3S", "31 32 33" },
    { BY_COUNTER, "wI 1I 1S", "31" },
    { BY_NONE, "wI w2w3I wI w1w2S", "41 42" },
    { BY_COUNTER, "cI c2I cI c2I c1c2S", "51 52" },
    { BY_COUNTER, "c1c2cI 4I cI cI 5I 3c4c5S", "11 12 63 64 65" },
    { BY_ANY, "cI S c1S", "31" },
    { BY_COUNTER, "c1.cI S c2S", "11 32" },
    { BY_COUNTER, "cI ccI 3S 123S", "41 42 43" },
    /* It reports only at its end. */
    { BY_ANY, "cI ccc3S", "23" },
    { BY_ANY, "ccI 3S", "23" },
    { BY_ANY, "cI 3oS", "23" },
    /* Or it has two reports, and skipped the first. */
    { BY_NONE, "cI c2S c1c2S", "31 32" },
    { BY_ANY, "ccI cc4S cc2cc4S", "32 34" },
    { BY_NONE, "ccrI rS ccrS", "30" },
    { BY_ANY, "123I 12S", "21 22" },
    { BY_ANY, "123F S", "" },
    /* Its working files come back. */
    { BY_ANY, "1w2I 2S", "11 22" },
    { BY_ANY, "1w2wI 1N", "21" },
    { BY_ANY, "1w2wI 1wJ 2S", "21 32" },
    { BY_ANY, "1w2wI J 3S", "11 12 33" },
    { BY_ANY, "1w2wI N", "" },
    { BY_ANY, "1c2cI 1N", "21" },
    /* Its counter shows that it resumed from some other place. */
    { BY_COUNTER, "1w2wI 3N", "11 12 23" },
    /* Its epochs start again for each fold. */
    { BY_EPOCH, "1c2c1cI 2S", "11 12 11 22" },
    /* It read a file that it appended to, which spoils it only if it began anew. */
    { BY_ANY, "1w2wI 1w2cA 1S", "31" },
    { BY_COUNTER, "1w2wI 12U 1S", "31" },
    { BY_COUNTER, "1w2wI 3A", "11 12 23" },
    { BY_ANY, "1w2wI 3U", "11 12 23" },
    /* A spoiled attempt leaves nothing. */
    { BY_ANY, "1c2cB S", "" },
    { BY_ANY, "1c2cI 3c4B 3S", "11 12 33" },
    { BY_ANY, "1c2c3L 3S", "11 12 23" },
};

TEST(a_resumed_task_keeps_just_the_reports_that_it_does_not_make_again)
{
    for (size_t i = 0; i < ARRAY_LEN(kept_reports); i++) {
        for (int by = BY_STEP; by <= BY_NONE; by *= 2) {
            if (!(kept_reports[i].evidence & by))
                continue;
            AUTO(fixture_free)
            struct fixture *fixture = fake_start(1, 1, by == BY_STEP ? STEP : LOSS);
            act(fixture, kept_reports[i].script, by != BY_NONE);
            AUTO(buf_free) struct buf got = { 0 };
            buf_addf(&got, "%s by %d: ", kept_reports[i].script, by);
            AUTO_FREE char *wanted = xasprintf("%s%s", got.data, kept_reports[i].losses);
            add_losses(fixture_row(fixture, 1), &got);
            assert_string_equal(got.data, wanted);
        }
    }
}

TEST(an_attempt_starts_from_a_commit_that_loses_no_report_and_may_be_used)
{
    static const struct {
        int evidence;
        const char *script;
        int64_t restored; /* of the first attempt's commits */
        int64_t failures;
    } cases[] = {
        /* A report has followed the last save, or came just before it. */
        { BY_ANY, "c1c2I", 2, 0 },
        { BY_ANY, "1c2cI", 2, 0 },
        { BY_ANY, "s1c2cI", 3, 0 },
        { BY_ANY, "c1oI", 2, 0 },
        { BY_ANY, ".w!1.w!2I", 2, 0 },
        /* The next report's epoch will show whether one was skipped. */
        { BY_COUNTER, "c1cI", 2, 0 },
        { BY_COUNTER, "!1c!2cI", 2, 0 },
        /* Nothing would show it. */
        { BY_NONE, "c1.cI", 1, 0 },
        { BY_NONE, "w1.wI", 1, 0 },
        { BY_NONE, ".c!1.cI", 1, 0 },
        { BY_NONE, ".w!1.w!2.wI", 2, 0 },
        { BY_NONE, "c1R.cRI", 1, 0 },
        { BY_NONE, "c1.cF", 1, 1 },
        { BY_NONE, "c1I cI", 1, 0 },
        { BY_NONE, "c1.coI", 1, 0 },
        { BY_NONE, "w1.w.wI", 1, 0 },
        { BY_NONE, "1.cI", 0, 0 },
        { BY_NONE, "c1.ctI", 1, 0 },
        { BY_NONE, "c1mctI", 1, 0 },
        { BY_NONE, "1.c..2.cI", 1, 0 },
        /* A save that answers a stop has no report of its own. */
        { BY_ANY, "c1tI", 2, 0 },
        { BY_ANY, "12.tI", 1, 0 },
        { BY_ANY, "mctI", 2, 0 },
        /* No report is worth much work. */
        { BY_NONE, "c1cmccI", 3, 0 },
        { BY_ANY, "1mcI", 1, 0 },
        { BY_ANY, "mcI", 1, 0 },
        { BY_ANY, "mcmcmcI", 2, 0 },
        { BY_ANY, "cccI", 3, 0 },
        /* Two attempts in a row may each have skipped one. */
        { BY_ANY, "cI cI", 0, 0 },
        /* Working files serve only after an interruption. */
        { BY_ANY, "1w2wI", 2, 0 },
        { BY_ANY, "1w2wF", 0, 1 },
        /* A crash at the start keeps them, and the last resort is a free try without them. */
        { BY_STEP, "1wI F", 1, 1 },
        { BY_STEP, "1wI F F", 1, 2 },
        { BY_STEP, "1wI F F F", 0, 2 },
        { BY_STEP, "1wI 2F", 0, 1 },
        { BY_ANY, "1c2cB", 0, 0 },
        { BY_ANY, "1c2cL", 2, 0 },
        { BY_STEP, "1wI 2B", 1, 0 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        for (int by = BY_STEP; by <= BY_NONE; by *= 2) {
            if (!(cases[i].evidence & by))
                continue;
            AUTO(fixture_free)
            struct fixture *fixture =
                fake_start(1, 1, by == BY_STEP ? STEP "retries: 2" : LOSS "retries: 2");
            const char *script = cases[i].script;
            act(fixture, script, by != BY_NONE);
            const struct task_record *row = &fake_running_task(fixture, 1)->row;
            int64_t restored = row->restored ? row->restored - checkpoint_id(1, 0) : 0;
            AUTO_FREE char *got =
                xasprintf("%s by %d: %d %d", script, by, (int)restored, (int)row->failures);
            AUTO_FREE char *wanted = xasprintf("%s by %d: %d %d", script, by,
                                               (int)cases[i].restored, (int)cases[i].failures);
            assert_string_equal(got, wanted);
        }
    }
}

TEST(a_task_that_has_not_reported_yet_learns_from_the_others_that_it_should_have)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 2, LOSS "parallel: 2");
    fake_print(fixture, 2, "loss=2\nloss=1\n");
    act(fixture, "cI", false);
    assert_int_equal(fake_running_task(fixture, 1)->row.restored, 0);
}

TEST(a_report_that_comes_again_with_its_value_counts_once)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    act(fixture, "1.c23I", false);
    fake_print(fixture, 1, "n=3 loss=13\n");
    act(fixture, "S", false);
    AUTO(buf_free) struct buf losses = { 0 };
    add_losses(fixture_row(fixture, 1), &losses);
    assert_string_equal(buf_str(&losses), "11 12 13");
}

TEST(a_task_whose_reports_are_in_doubt_runs_again_if_it_is_short_and_otherwise_says_so)
{
    for (int is_long = 0; is_long < 2; is_long++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
        act(fixture, is_long ? "mmm1.c2I 3" : "1.c2I 3", false);
        fake_end(fixture, 1, (struct ending){ .outcome = OUTCOME_EXITED, .has_output = true });
        fake_run_until_idle(fixture);
        const struct task_record *row = fixture_row(fixture, 1);
        assert_int_equal(row->state, is_long ? TASK_SUCCEEDED : TASK_RUNNING);
        assert_int_equal(row->output, 2);
        assert_true(is_long ? strstr(row->reason, "missing or kept twice") != NULL
                            : !row->restored);
    }
}

TEST(once_a_resume_has_shown_that_the_script_reports_first_no_task_goes_back_a_save)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    act(fixture, "1.c.2.c.3.c.4.c.5.cI", false);
    assert_int_equal(fake_running_task(fixture, 1)->row.restored, checkpoint_id(1, 4));
    act(fixture, "5.c.6.cI", false);
    assert_int_equal(fake_running_task(fixture, 1)->row.restored, checkpoint_id(2, 2));
}

TEST(rounded_fractions_of_an_epoch_show_whether_a_report_was_skipped)
{
    for (int skips = 0; skips < 2; skips++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
        fake_print(fixture, 1, "epoch=0.33 loss=3\nepoch=0.67 loss=2\nepoch=1.0 loss=1\n");
        act(fixture, ".cI", true);
        fake_print(fixture, 1, skips ? "epoch=1.67 loss=1\n" : "epoch=1.33 loss=1\n");
        assert_int_equal(fake_running_task(fixture, 1)->row.rewinding, skips);
    }
}

TEST(a_first_report_that_a_save_at_a_stop_hides_is_made_after_all)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    act(fixture, "mctI c2", true);
    assert_true(fake_running_task(fixture, 1)->row.rewinding);
}

TEST(working_files_are_discarded_once_the_task_is_finished)
{
    static const char *const scripts[] = { "1wS", "1wF", "wS" };
    for (size_t i = 0; i < ARRAY_LEN(scripts); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS "retries: 0");
        act(fixture, scripts[i], true);
        assert_int_equal(fixture_row(fixture, 1)->latest.id, 0);
        assert_true(fake_has_discarded(
            fixture, (struct folder_id){ FOLDER_CHECKPOINT, 1, checkpoint_id(1, 1) }));
    }
}

TEST(an_announced_commit_waits_for_its_notice_and_holds_only_the_reports_before_that)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, LOSS);
    const struct task *task = fake_running_task(fixture, 1);
    struct message notice = { MESSAGE_COMMIT,
                              .commit = { task_attempt(task), .commit = checkpoint_id(1, 1) } };
    struct transfer upload = {
        true, { FOLDER_CHECKPOINT, 1, checkpoint_id(1, 1) }, task->row.worker, 1, .announced = true
    };
    worker_events_checkpoint_started(&fixture->engine, &upload, fixture->now_ms);
    act(fixture, "1", false);
    assert_true(worker_events_awaits_notice(&fixture->engine, &upload));
    worker_events_message(&fixture->engine, upload.worker, &notice, fixture->now_ms);
    act(fixture, "2R", false);
    worker_events_message(&fixture->engine, upload.worker, &notice, fixture->now_ms);
    assert_false(worker_events_awaits_notice(&fixture->engine, &upload));
    assert_true(worker_events_checkpoint(&fixture->engine, &upload, fixture->now_ms));
    assert_true(fake_running_task(fixture, 1)->row.latest.row == 1);
}

TEST(what_a_resumed_task_prints_does_not_displace_what_it_logged)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, STEP "wandb: true");
    fake_output(fixture, 1, STREAM_METRIC_FILE, 0, "{\"epoch\": 1, \"loss\": 7}\n");
    act(fixture, "cI 1", true);
    fake_output(fixture, 1, STREAM_METRIC_FILE, 0, "{\"epoch\": 2, \"loss\": 8}\n");
    act(fixture, "S", true);
    AUTO(buf_free) struct buf losses = { 0 };
    add_losses(fixture_row(fixture, 1), &losses);
    assert_string_equal(buf_str(&losses), "7 8");
}

TEST(a_trial_that_may_have_started_over_is_not_stopped_at_a_rung_it_has_not_reached)
{
    for (int prints_epoch = 0; prints_epoch < 2; prints_epoch++) {
        AUTO(fixture_free)
        struct fixture *fixture = fake_start(
            2, 2, LOSS "parallel: 2\nearly_terminate: {type: hyperband, min_iter: 3, eta: 3}");
        fake_print(fixture, 2, "loss=1\nloss=1\nloss=1\n");
        act(fixture, "12wI 1", prints_epoch);
        assert_false(fake_running_task(fixture, 1)->row.pruning);
        act(fixture, "23", prints_epoch);
        assert_int_equal(fake_running_task(fixture, 1)->row.pruning, prints_epoch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resumed_task_keeps_just_the_reports_that_it_does_not_make_again),
        cmocka_unit_test(an_attempt_starts_from_a_commit_that_loses_no_report_and_may_be_used),
        cmocka_unit_test(
            a_task_that_has_not_reported_yet_learns_from_the_others_that_it_should_have),
        cmocka_unit_test(a_report_that_comes_again_with_its_value_counts_once),
        cmocka_unit_test(
            a_task_whose_reports_are_in_doubt_runs_again_if_it_is_short_and_otherwise_says_so),
        cmocka_unit_test(
            once_a_resume_has_shown_that_the_script_reports_first_no_task_goes_back_a_save),
        cmocka_unit_test(rounded_fractions_of_an_epoch_show_whether_a_report_was_skipped),
        cmocka_unit_test(a_first_report_that_a_save_at_a_stop_hides_is_made_after_all),
        cmocka_unit_test(working_files_are_discarded_once_the_task_is_finished),
        cmocka_unit_test(
            an_announced_commit_waits_for_its_notice_and_holds_only_the_reports_before_that),
        cmocka_unit_test(what_a_resumed_task_prints_does_not_displace_what_it_logged),
        cmocka_unit_test(
            a_trial_that_may_have_started_over_is_not_stopped_at_a_rung_it_has_not_reached),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
