#include "fake_workers.h"

#define BY_EPOCH "metric: {name: loss, step: epoch}\n"
#define BY_REPORT "metric: {name: loss}\n"
#define AUTO_RULE "early_terminate: auto"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_rung_follows_the_length_however_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
