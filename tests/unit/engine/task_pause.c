/* Pausing, under a rule whose answers the test sets. */
#include <inttypes.h>
#include <math.h>

#include "engine/worker_events.h"
#include "fake_workers.h"
#include "stopping/stopper_ops.h"

#define AUTO_RULE LOSS "parallel: 1\nearly_terminate: {type: auto, max_iter: 100}\n"
#define TARGET_OF_1                                                                                \
    "metric: {name: loss, goal: minimize, target: 1}\nparallel: 1\nearly_terminate: auto"
#define START_MS (3 * SECOND_MS)
#define EPOCH_MS (20 * SECOND_MS)
#define MAX_TASKS 8

static struct {
    struct stopper_ops ops;
    int64_t doubted; /* the task to pause if that is allowed, and otherwise to stop */
    int64_t wanted;  /* the task to resume */
    enum stopper_state states[MAX_TASKS];
    struct outlook outlook; /* of the last question */
    int64_t questions;      /* about paused tasks */
} rule;

static void set_state(struct stopper *stopper, int64_t task, enum stopper_state state)
{
    (void)stopper;
    rule.states[task] = state;
}

static enum verdict judge(struct stopper *stopper, int64_t task, const struct outlook *outlook,
                          struct buf *reason)
{
    (void)stopper;
    rule.outlook = *outlook;
    if (task != rule.doubted)
        return VERDICT_GO_ON;
    buf_adds(reason, "it is doubtful");
    return outlook->may_pause ? VERDICT_PAUSE : VERDICT_STOP;
}

static int64_t choose_resume(struct stopper *stopper, const struct outlook *outlook)
{
    (void)stopper;
    (void)outlook;
    rule.questions++;
    return rule.states[rule.wanted] == STOPPER_PAUSED ? rule.wanted : 0;
}

static int64_t choose_give_up(struct stopper *stopper, const struct outlook *outlook,
                              struct buf *reason)
{
    (void)stopper;
    rule.questions++;
    for (int64_t task = 1; task < MAX_TASKS && outlook->trials_left == 0; task++) {
        if (rule.states[task] == STOPPER_PAUSED && task != rule.wanted) {
            buf_adds(reason, "it is given up");
            return task;
        }
    }
    return 0;
}

static struct fixture *start(int64_t tasks, const char *keys)
{
    struct fixture *fixture = fake_start(tasks, 1, keys);
    memset(&rule, 0, sizeof(rule));
    rule.ops = *fixture->stopper->ops;
    rule.ops.set_state = set_state;
    rule.ops.judge = judge;
    rule.ops.choose_resume = choose_resume;
    rule.ops.choose_give_up = choose_give_up;
    fixture->stopper->ops = &rule.ops;
    return fixture;
}

static void report(struct fixture *fixture, int64_t task, int epoch)
{
    AUTO_FREE char *line = xasprintf("epoch=%d loss=%" PRId64 "\n", epoch, 100 * task - epoch);
    fake_print(fixture, task, line);
    fake_run_until_idle(fixture);
}

static void save(struct fixture *fixture, int64_t task, bool at_exit)
{
    const struct task_record *row = &fake_running_task(fixture, task)->row;
    int64_t count = 1;
    while (checkpoint_id(row->attempts, count) <= row->announced.id)
        count++;
    struct commit_notice notice = {
        .id = { task, row->attempts },
        .commit = checkpoint_id(row->attempts, count),
        .at_exit = at_exit,
        .answers_stop = at_exit,
        .has_new_save = true,
        .saved_ms = at_exit ? 0 : fixture->now_ms,
        .first_saved_ms = at_exit ? 0 : fixture->now_ms,
    };
    worker_events_message(&fixture->engine, row->worker,
                          &(struct message){ MESSAGE_COMMIT, .commit = notice }, fixture->now_ms);
    assert_true(fake_commit(fixture, task, count));
    fake_run_until_idle(fixture);
}

static void train(struct fixture *fixture, int64_t task, int epoch)
{
    fake_wait(fixture, EPOCH_MS);
    report(fixture, task, epoch);
}

static void train_and_save(struct fixture *fixture, int64_t task, int epoch)
{
    train(fixture, task, epoch);
    save(fixture, task, false);
}

static bool is_told_to_stop(struct fixture *fixture, int64_t task)
{
    return fake_running_task(fixture, task)->cancel_grace_ms != NEVER_MS;
}

static void obey(struct fixture *fixture, int64_t task)
{
    assert_true(is_told_to_stop(fixture, task));
    fake_end(fixture, task, (struct ending){ .outcome = OUTCOME_CANCELLED, .has_output = true });
    fake_run_until_idle(fixture);
}

/* Leaves task 1 at the start of its second attempt. */
static void begin_probe(struct fixture *fixture)
{
    train_and_save(fixture, 1, 1);
    rule.doubted = 1;
    train_and_save(fixture, 1, 2);
    rule.doubted = 0;
    obey(fixture, 1);
    assert_int_not_equal(fake_running_task(fixture, 1)->row.restored, 0);
    fake_wait(fixture, START_MS);
}

/* Leaves task 1 finished with a loss of 97, and task 2 at its start. */
static struct fixture *start_pausing(int64_t tasks, const char *keys)
{
    struct fixture *fixture = start(tasks, keys);
    begin_probe(fixture);
    train_and_save(fixture, 1, 3);
    fake_exit(fixture, 1, 0);
    return fixture;
}

static void pause_second(struct fixture *fixture)
{
    train_and_save(fixture, 2, 1);
    rule.doubted = 2;
    train_and_save(fixture, 2, 2);
    obey(fixture, 2);
}

static void end_with_loss(struct fixture *fixture, int64_t task)
{
    report(fixture, task, 1);
    fake_exit(fixture, task, 0);
}

TEST(one_probe_shows_that_trials_go_on_and_what_a_restart_costs)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(2, AUTO_RULE);
    fixture_restart(fixture);
    const struct resume_record *resume = &fixture->engine.run.batch.resume;
    assert_true(resume->goes_on);
    assert_int_equal(resume->restart_ms, START_MS);
    const struct task_record *row = fixture_row(fixture, 1);
    assert_int_equal(row->assessment.reports, 3);
    assert_int_equal(row->attempts, 2);
    assert_int_equal(row->failures + row->interruptions, 0);
}

TEST(under_preload_the_slow_first_starts_of_a_worker_are_not_what_a_restart_costs)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(2, AUTO_RULE "preload: auto");
    const struct resume_record *resume = &fixture->engine.run.batch.resume;
    assert_true(resume->goes_on);
    assert_int_equal(resume->restarts, 0);
    fake_wait(fixture, 50);
    rule.wanted = 2;
    pause_second(fixture);
    assert_int_equal(resume->restart_ms, 50);
    assert_non_null(strstr(resume->explanation, "a restart costs about 50ms"));
    fake_wait(fixture, 80);
    train(fixture, 2, 3);
    assert_int_equal(resume->restart_ms, 80);
}

TEST(a_trial_that_the_rule_wants_is_never_the_probe)
{
    AUTO(fixture_free) struct fixture *fixture = start(2, AUTO_RULE);
    for (int epoch = 1; epoch <= 5; epoch++)
        train_and_save(fixture, 1, epoch);
    assert_false(is_told_to_stop(fixture, 1));
}

TEST(a_probe_that_does_not_go_on_is_pruned_with_what_it_had)
{
    static const struct {
        struct ending ending;
        const char *finding; /* or NULL if the next trial is probed */
    } cases[] = {
        { { .outcome = OUTCOME_CANCELLED, .has_output = true }, "task 1 started over" },
        { { .outcome = OUTCOME_EXITED, .code = 1, .has_output = true }, "task 1 crashed" },
        { { .outcome = OUTCOME_EXITED, .has_output = true }, "task 1 exited" },
        { { .outcome = OUTCOME_LOST, .detail = "gone" }, NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = start(3, AUTO_RULE "retries: 0");
        begin_probe(fixture);
        for (int saves = 0; saves < 3; saves++)
            save(fixture, 1, false);
        if (cases[i].ending.outcome == OUTCOME_CANCELLED)
            fake_print(fixture, 1, "epoch=1 loss=7\n");
        fake_end(fixture, 1, cases[i].ending);
        fake_run_until_idle(fixture);

        const struct task_record *row = fixture_row(fixture, 1);
        assert_int_equal(row->state, TASK_PRUNED);
        assert_string_equal(row->reason, "it is doubtful");
        assert_true(row->value == 98 && row->assessment.reports == 2);
        assert_true(row->output == 1 && row->latest.id == checkpoint_id(1, 2));
        assert_true(!cases[i].finding || fake_has_event(fixture, cases[i].finding));
        pause_second(fixture);
        assert_int_equal(fixture_row(fixture, 2)->state,
                         cases[i].finding ? TASK_PRUNED : TASK_RUNNING);
    }
}

TEST(a_trial_that_would_have_no_save_is_stopped_and_not_paused)
{
    AUTO(fixture_free) struct fixture *fixture = start(3, AUTO_RULE);
    train(fixture, 1, 1);
    train_and_save(fixture, 1, 2);
    rule.doubted = 1;
    train_and_save(fixture, 1, 3);
    obey(fixture, 1);
    rule.doubted = 2;
    train(fixture, 1, 4);
    fake_exit(fixture, 1, 0);
    assert_true(fixture->engine.run.batch.resume.goes_on);
    train(fixture, 2, 1);
    assert_true(fake_running_task(fixture, 2)->row.pruning);
}

TEST(there_is_no_probe_that_could_not_lead_to_pauses)
{
    static const struct {
        bool prints_epoch;
        bool saves;
        int64_t start_epochs;
        const char *why;
    } cases[] = {
        { false, true, 0, "prints no epoch or step" },
        { true, false, 0, "no trial has been seen to save" },
        { true, true, 30, "a restart costs about 10m" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = start(2, AUTO_RULE);
        for (int64_t waited = 0; waited < cases[i].start_epochs; waited++)
            fake_wait(fixture, EPOCH_MS);
        for (int epoch = 1; epoch <= 3; epoch++) {
            fake_wait(fixture, EPOCH_MS);
            if (cases[i].prints_epoch)
                report(fixture, 1, epoch);
            else
                fake_print(fixture, 1, "loss=1\n");
            if (cases[i].saves)
                save(fixture, 1, false);
        }
        fake_wait(fixture, EPOCH_MS);
        assert_false(is_told_to_stop(fixture, 1));
        fake_exit(fixture, 1, 0);
        for (int64_t waited = 0; waited <= cases[i].start_epochs; waited++)
            fake_wait(fixture, EPOCH_MS);
        fake_print(fixture, 2, cases[i].prints_epoch ? "epoch=1 loss=5\n" : "loss=5\n");
        fake_wait(fixture, EPOCH_MS);
        rule.doubted = 2;
        fake_print(fixture, 2, cases[i].prints_epoch ? "epoch=2 loss=4\n" : "loss=4\n");
        assert_true(fake_running_task(fixture, 2)->row.pruning);
        assert_true(fake_has_event(fixture, cases[i].why));
    }
}

TEST(a_sweep_whose_trials_were_all_stopped_before_its_first_success_says_why_then)
{
    AUTO(fixture_free) struct fixture *fixture = start(2, AUTO_RULE);
    rule.doubted = 1;
    for (int epoch = 1; epoch <= 3; epoch++)
        train(fixture, 1, epoch);
    obey(fixture, 1);
    assert_false(fake_has_event(fixture, "doubtful trials"));
    end_with_loss(fixture, 2);
    assert_true(fake_has_event(fixture, "no trial has been seen to save"));
}

TEST(a_trial_that_has_written_only_its_settings_is_not_the_probe)
{
    AUTO(fixture_free) struct fixture *fixture = start(2, AUTO_RULE);
    train(fixture, 1, 1);
    train_and_save(fixture, 1, 2);
    fake_exit(fixture, 1, 0);
    fake_print(fixture, 2, "lr=0.1\n");
    save(fixture, 2, false);
    rule.doubted = 2;
    train(fixture, 2, 1);
    assert_true(fake_running_task(fixture, 2)->row.pruning);
}

TEST(a_script_that_saves_only_at_sigterm_is_probed_once_a_stopped_trial_has_shown_that)
{
    AUTO(fixture_free) struct fixture *fixture = start(2, AUTO_RULE);
    rule.doubted = 1;
    train(fixture, 1, 1);
    train(fixture, 1, 2);
    train(fixture, 1, 3);
    save(fixture, 1, true);
    obey(fixture, 1);
    train(fixture, 2, 1);
    rule.doubted = 2;
    train(fixture, 2, 2);
    save(fixture, 2, true);
    obey(fixture, 2);
    train(fixture, 2, 3);
    assert_true(fixture->engine.run.batch.resume.goes_on);
}

TEST(a_pause_waits_for_the_save_that_follows_the_report_but_not_for_long)
{
    for (int saves = 0; saves <= 1; saves++) {
        AUTO(fixture_free) struct fixture *fixture = start_pausing(3, AUTO_RULE);
        train_and_save(fixture, 2, 1);
        rule.doubted = 2;
        train(fixture, 2, 2);
        assert_int_equal(fixture_schedule(fixture), fixture->now_ms + EPOCH_MS / 4);
        assert_false(is_told_to_stop(fixture, 2));
        if (saves)
            save(fixture, 2, false);
        else
            fake_wait(fixture, EPOCH_MS / 4);
        obey(fixture, 2);
        assert_int_equal(fixture_row(fixture, 2)->state, TASK_PAUSED);
    }
}

TEST(a_script_that_saves_first_is_paused_at_its_report)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(3, AUTO_RULE);
    for (int epoch = 1; epoch <= 2; epoch++) {
        rule.doubted = epoch == 2 ? 2 : 0;
        fake_wait(fixture, EPOCH_MS);
        save(fixture, 2, false);
        fake_wait(fixture, 2 * SECOND_MS);
        assert_false(is_told_to_stop(fixture, 2));
        report(fixture, 2, epoch);
    }
    assert_true(is_told_to_stop(fixture, 2));
}

TEST(a_paused_trial_keeps_its_files_and_costs_nothing)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(4, AUTO_RULE);
    pause_second(fixture);
    const struct task_record *row = fixture_row(fixture, 2);
    assert_int_equal(row->state, TASK_PAUSED);
    assert_string_equal(row->reason, "it is doubtful");
    assert_true(row->value == 198 && row->output == 1 && row->latest.id && row->previous.id);
    assert_int_equal(row->failures + row->interruptions, 0);
    assert_true(fake_has_event(fixture, "doubtful trials are paused"));

    assert_null(engine_task(&fixture->engine, 2));
    assert_int_equal(fixture->engine.worker_count, 1);
    rule.questions = 0;
    for (int epoch = 1; epoch <= 5; epoch++)
        train_and_save(fixture, 3, epoch);
    assert_int_equal(rule.questions, 0);
}

TEST(a_resumed_trial_is_not_judged_before_it_is_beyond_its_pause)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(4, AUTO_RULE);
    pause_second(fixture);
    rule.wanted = 2;
    end_with_loss(fixture, 3);
    train(fixture, 2, 1); /* It starts over, although the probe did not. */
    obey(fixture, 2);
    assert_int_equal(fake_running_task(fixture, 2)->row.restored, 0);
    train_and_save(fixture, 2, 1);
    train_and_save(fixture, 2, 2);
    assert_false(is_told_to_stop(fixture, 2));
    rule.wanted = 0;
    train_and_save(fixture, 2, 3);
    obey(fixture, 2);
    assert_int_equal(fixture_row(fixture, 2)->assessment.reports, 3);
    assert_int_equal(fixture->engine.run.batch.resume.restart_ms, (START_MS + 3 * EPOCH_MS) / 2);
}

TEST(a_trial_that_keeps_crashing_as_it_resumes_starts_again_and_does_not_fail)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(2, AUTO_RULE "retries: 0");
    rule.wanted = 2;
    pause_second(fixture);
    while (fake_running_task(fixture, 2)->row.restored)
        fake_exit(fixture, 2, 1);
    end_with_loss(fixture, 2);
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
    assert_int_equal(fixture_row(fixture, 2)->assessment.reports, 1);
}

TEST(a_trial_that_loses_its_worker_as_it_pauses_runs_again_and_leaves_the_cost_alone)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(3, AUTO_RULE);
    rule.doubted = 2;
    train_and_save(fixture, 2, 1);
    fake_end(fixture, 2, (struct ending){ .outcome = OUTCOME_LOST, .detail = "gone" });
    fake_run_until_idle(fixture);
    assert_false(is_told_to_stop(fixture, 2));
    train_and_save(fixture, 2, 2);
    obey(fixture, 2);
    assert_int_equal(fixture_row(fixture, 2)->output, 2);
    assert_int_equal(fixture->engine.run.batch.resume.restarts, 1);
}

TEST(a_trial_that_is_given_up_is_pruned_with_its_value_and_may_be_the_best)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(4, AUTO_RULE);
    rule.doubted = 2;
    fake_print(fixture, 2, "epoch=1 loss=5\n");
    save(fixture, 2, false);
    fake_wait(fixture, EPOCH_MS);
    obey(fixture, 2);
    assert_int_equal(engine_best(&fixture->engine).task, 1);
    end_with_loss(fixture, 3);
    end_with_loss(fixture, 4);
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
    assert_int_equal(engine_best(&fixture->engine).task, 2);
    const struct task_record *row = fixture_row(fixture, 2);
    assert_true(row->state == TASK_PRUNED && row->value == 5 && row->output == 1);
    assert_string_equal(row->reason, "it is given up");
}

TEST(reaching_the_target_ends_even_a_trial_that_the_rule_would_resume)
{
    AUTO(fixture_free)
    struct fixture *fixture = start_pausing(5, TARGET_OF_1);
    pause_second(fixture);
    rule.wanted = 2;
    fake_print(fixture, 3, "epoch=1 loss=0\n");
    fake_exit(fixture, 3, 0);
    assert_int_equal(fixture->engine.run.state, RUN_SUCCEEDED);
    assert_true(fixture_row(fixture, 2)->state == TASK_PRUNED && fixture->row.value == 198);
}

TEST(at_the_target_a_resumed_trial_is_pruned_only_if_it_has_not_run_since_its_pause)
{
    for (int has_run = 0; has_run <= 1; has_run++) {
        AUTO(fixture_free)
        struct fixture *fixture = start_pausing(5, TARGET_OF_1);
        pause_second(fixture);
        rule.wanted = 2;
        fake_print(fixture, 3, "epoch=1 loss=2\n");
        fake_end(fixture, 3, (struct ending){ .outcome = OUTCOME_EXITED });
        assert_ok(persist_refill(&fixture->engine, fixture->store, fixture->now_ms, &err));
        if (has_run) {
            fixture_schedule(fixture);
            fake_end(fixture, 2, (struct ending){ .outcome = OUTCOME_LOST, .detail = "gone" });
        }
        fixture->engine.run.batch.best_value = 0;
        fake_run_until_idle(fixture);
        assert_int_equal(fixture_row(fixture, 2)->state, has_run ? TASK_CANCELLED : TASK_PRUNED);
    }
}

TEST(no_trial_is_judged_while_it_may_have_skipped_a_report)
{
    AUTO(fixture_free) struct fixture *fixture = start(1, AUTO_RULE);
    fake_wait(fixture, EPOCH_MS);
    save(fixture, 1, false);
    fake_end(fixture, 1, (struct ending){ .outcome = OUTCOME_LOST, .detail = "gone" });
    fake_run_until_idle(fixture);
    rule.doubted = 1;
    fake_print(fixture, 1, "loss=5\n");
    assert_int_not_equal(fake_running_task(fixture, 1)->row.restored, 0);
    assert_false(fake_running_task(fixture, 1)->row.pruning);
}

TEST(a_stopped_run_keeps_its_paused_trials)
{
    AUTO(fixture_free) struct fixture *fixture = start_pausing(3, AUTO_RULE);
    pause_second(fixture);
    engine_halt(&fixture->engine, RUN_STOPPED, NULL, STOP_GRACE_MS);
    end_with_loss(fixture, 3);
    assert_int_equal(fixture->engine.run.state, RUN_STOPPED);
    assert_int_equal(fixture_row(fixture, 2)->state, TASK_PAUSED);
    rule.wanted = 2;
    fixture_resume(fixture, false);
    fake_run_until_idle(fixture);
    assert_int_not_equal(fake_running_task(fixture, 2)->row.restored, 0);
}

TEST(the_rule_is_told_how_much_work_the_budget_has_left)
{
    static const struct {
        const char *keys;
        int64_t left_ms;
    } cases[] = {
        { "", INT64_MAX },
        { "budget: {time: 1h}", HOUR_MS - EPOCH_MS },
        { "budget: {time: 1h, gpu_hours: 1}\nresources: {gpu: 2}", HOUR_MS / 2 - EPOCH_MS },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *keys = xasprintf(AUTO_RULE "%s", cases[i].keys);
        AUTO(fixture_free) struct fixture *fixture = start(3, keys);
        worker_events_worker_running(&fixture->engine, fixture->engine.workers[0], "handle",
                                     fixture->now_ms);
        end_with_loss(fixture, 1);
        train(fixture, 2, 1);
        assert_int_equal(rule.outlook.work_left_ms, cases[i].left_ms);
        assert_int_equal(rule.outlook.trials_left, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_probe_shows_that_trials_go_on_and_what_a_restart_costs),
        cmocka_unit_test(a_trial_that_the_rule_wants_is_never_the_probe),
        cmocka_unit_test(a_probe_that_does_not_go_on_is_pruned_with_what_it_had),
        cmocka_unit_test(a_trial_that_would_have_no_save_is_stopped_and_not_paused),
        cmocka_unit_test(there_is_no_probe_that_could_not_lead_to_pauses),
        cmocka_unit_test(
            a_script_that_saves_only_at_sigterm_is_probed_once_a_stopped_trial_has_shown_that),
        cmocka_unit_test(
            a_sweep_whose_trials_were_all_stopped_before_its_first_success_says_why_then),
        cmocka_unit_test(a_trial_that_has_written_only_its_settings_is_not_the_probe),
        cmocka_unit_test(a_pause_waits_for_the_save_that_follows_the_report_but_not_for_long),
        cmocka_unit_test(a_script_that_saves_first_is_paused_at_its_report),
        cmocka_unit_test(a_paused_trial_keeps_its_files_and_costs_nothing),
        cmocka_unit_test(a_resumed_trial_is_not_judged_before_it_is_beyond_its_pause),
        cmocka_unit_test(a_trial_that_keeps_crashing_as_it_resumes_starts_again_and_does_not_fail),
        cmocka_unit_test(
            a_trial_that_loses_its_worker_as_it_pauses_runs_again_and_leaves_the_cost_alone),
        cmocka_unit_test(a_trial_that_is_given_up_is_pruned_with_its_value_and_may_be_the_best),
        cmocka_unit_test(reaching_the_target_ends_even_a_trial_that_the_rule_would_resume),
        cmocka_unit_test(
            at_the_target_a_resumed_trial_is_pruned_only_if_it_has_not_run_since_its_pause),
        cmocka_unit_test(no_trial_is_judged_while_it_may_have_skipped_a_report),
        cmocka_unit_test(a_stopped_run_keeps_its_paused_trials),
        cmocka_unit_test(the_rule_is_told_how_much_work_the_budget_has_left),
        cmocka_unit_test(
            under_preload_the_slow_first_starts_of_a_worker_are_not_what_a_restart_costs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
