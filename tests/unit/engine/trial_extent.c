#include "fake_workers.h"

#include "engine/metrics/run_line_choice.h"

#define BY_EPOCH "metric: {name: loss, step: epoch}\n"
#define BY_REPORT "metric: {name: loss}\n"
#define AUTO_RULE "early_terminate: auto"
#define SWEEP                                                                                      \
    "command: train ${args}\nmethod: random\nrun_cap: 1000\nparallel: 1\nparameters: {x: {min: "   \
    "0.0, max: 1.0}}\n"

/* Returns how many lines a trial that is behind prints before it is stopped. The one ahead of it
 * has printed as many, and has not finished. */
static int count_lines_until_stopped(const char *keys, void (*add_line)(struct buf *, int))
{
    AUTO_FREE char *file =
        xasprintf("command: train ${args}\nmethod: random\nrun_cap: 1000\nparallel: 2\n"
                  "parameters: {x: {min: 0.0, max: 1.0}, n: {value: 270}}\n%s\n",
                  keys);
    AUTO(fixture_free) struct fixture *fixture = fixture_from_file(file, 1);
    fake_run_until_idle(fixture);
    for (int count = 1; count < 100; count++) {
        for (int task = 1; task <= 2; task++) {
            AUTO(buf_free) struct buf line = { 0 };
            add_line(&line, count);
            buf_addf(&line, " loss=%g\n", task + 1.0 / count);
            fake_print(fixture, task, line.data);
        }
        if (fake_running_task(fixture, 2)->row.pruning)
            return count;
    }
    return 0;
}

static void add_epoch(struct buf *line, int count)
{
    buf_addf(line, "epoch=%d", count);
}

static void add_epoch_of_total(struct buf *line, int count)
{
    buf_addf(line, "Epoch %d/270", count);
}

static void add_epoch_from_zero(struct buf *line, int count)
{
    buf_addf(line, "Epoch %d/270", count - 1);
}

static void add_third_of_epoch(struct buf *line, int count)
{
    buf_addf(line, "Epoch %d/270", (count + 2) / 3);
}

static void add_step_of_total(struct buf *line, int count)
{
    buf_addf(line, "step %d/27000", 100 * count);
}

TEST(the_first_rung_follows_the_length_however_it_is_given)
{
    const struct {
        const char *keys;
        void (*add_line)(struct buf *, int);
        int lines;
    } cases[] = {
        { BY_EPOCH AUTO_RULE, add_epoch, 2 },
        { BY_EPOCH AUTO_RULE, add_epoch_of_total, 10 },
        { BY_EPOCH AUTO_RULE, add_epoch_from_zero, 10 },
        { BY_REPORT AUTO_RULE, add_epoch_of_total, 10 },
        { BY_REPORT AUTO_RULE, add_third_of_epoch, 29 },
        { BY_REPORT AUTO_RULE, add_step_of_total, 10 },
        { "metric: {name: loss, step: step}\n" AUTO_RULE, add_step_of_total, 11 },
        { BY_EPOCH "early_terminate: {type: auto, max_iter: 108}", add_epoch_of_total, 4 },
        { BY_EPOCH "early_terminate: {type: auto, max_iter: '${n}'}", add_epoch, 10 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        int lines = count_lines_until_stopped(cases[i].keys, cases[i].add_line);
        if (lines != cases[i].lines)
            fail_msg("case %zu was stopped after %d lines, not %d", i, lines, cases[i].lines);
    }
}

/* Returns how many epochs the trial gets. Its loss is `end_loss` plus the share that is left. */
static int train(struct fixture *fixture, int64_t task, int epochs, double end_loss)
{
    int epoch = 0;
    while (epoch < epochs && !fake_running_task(fixture, task)->row.pruning) {
        epoch++;
        AUTO_FREE char *line = xasprintf("Epoch %d/%d loss=%g\n", epoch, epochs,
                                         end_loss + 1 - (double)epoch / epochs);
        fake_print(fixture, task, line);
    }
    fake_exit(fixture, task, 0);
    return epoch;
}

static struct fixture *start_sweep(const char *keys)
{
    AUTO_FREE char *file = xasprintf(SWEEP "%s\n", keys);
    struct fixture *fixture = fixture_from_file(file, 1);
    fake_run_until_idle(fixture);
    return fixture;
}

static void update(struct fixture *fixture, const char *keys)
{
    AUTO_FREE char *file = xasprintf(SWEEP "%s\n", keys);
    struct spec_input input = { "f.yaml", file, .text_len = strlen(file) };
    AUTO(spec_free) struct spec *old = fixture->spec;
    run_line_choice_reset(&fixture->engine.run);
    fixture_save(fixture);
    assert_ok(spec_parse(&input, &fixture->spec, &err));
    fixture_restart(fixture);
    for (size_t i = 0; i < fixture->engine.task_count; i++) {
        const struct task *task = fixture->engine.tasks[i];
        struct attempt_id held = task_attempt(task);
        assert_true(fake_hello(fixture, task->row.worker, &held));
    }
    fake_run_until_idle(fixture);
}

TEST(a_first_report_is_not_judged_by_the_length_of_a_shorter_trial)
{
    AUTO(fixture_free)
    struct fixture *fixture = start_sweep(BY_REPORT AUTO_RULE "\ntry_first: [{x: 0.5}]");
    assert_int_equal(train(fixture, 1, 27, 0), 27);
    assert_int_equal(train(fixture, 2, 270, 5), 10);
    assert_int_equal(train(fixture, 3, 27, 5), 1);
}

/* Task 3 is ahead of the others at every share of their lengths, but not at every epoch. */
TEST(trials_from_before_an_update_to_auto_are_ranked_by_their_own_length)
{
    static const char *const earlier[] = {
        BY_EPOCH,
        BY_EPOCH "early_terminate: {type: hyperband, min_iter: 1000}",
    };
    for (size_t i = 0; i < ARRAY_LEN(earlier); i++) {
        AUTO(fixture_free) struct fixture *fixture = start_sweep(earlier[i]);
        train(fixture, 1, 108, 0.02);
        train(fixture, 2, 432, 0.01);
        update(fixture, BY_EPOCH AUTO_RULE);
        assert_int_equal(train(fixture, 3, 432, 0), 432);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_rung_follows_the_length_however_it_is_given),
        cmocka_unit_test(a_first_report_is_not_judged_by_the_length_of_a_shorter_trial),
        cmocka_unit_test(trials_from_before_an_update_to_auto_are_ranked_by_their_own_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
