#include "../spec/fixture.h"

#include "stopping/replay.h"

#define TRIALS 30
#define EPOCHS 27
#define EPOCH_MS 1000
#define BEST 20

/* The best trial's level is 0, and each other's is a different one from 1 to 29. */
static double level_of(size_t trial)
{
    return (double)((trial + TRIALS - BEST) * 7 % TRIALS);
}

static double keeps_its_place(size_t trial, int epoch)
{
    return level_of(trial) + 1.0 / epoch;
}

static double blooms_at_the_end(size_t trial, int epoch)
{
    return trial == BEST && epoch < EPOCHS ? 100 : keeps_its_place(trial, epoch);
}

struct outcome {
    double saving;
    bool kept_best;
};

static struct outcome replay(double (*loss)(size_t, int), int64_t start_ms, size_t slots)
{
    AUTO(spec_free)
    struct spec *spec = parse("command: a\nparameters: {x: {min: 0.0, max: 1.0}}\n"
                              "metric: {name: loss}\nearly_terminate: auto");
    struct replayed_trial trials[TRIALS];
    int64_t duration_ms = start_ms + (int64_t)EPOCHS * EPOCH_MS;
    for (size_t i = 0; i < TRIALS; i++) {
        trials[i] = (struct replayed_trial){ .report_ms = xcalloc(EPOCHS, sizeof(int64_t)),
                                             .duration_ms = duration_ms,
                                             .tells_length = true };
        for (int epoch = 1; epoch <= EPOCHS; epoch++) {
            trials[i].report_ms[epoch - 1] = start_ms + (int64_t)epoch * EPOCH_MS;
            PUSH(trials[i].curve.points, trials[i].curve.len,
                 ((struct point){ epoch, loss(i, epoch) }));
        }
    }
    int64_t saved_ms = replay_trials(spec, trials, TRIALS, slots);
    struct outcome outcome = { (double)saved_ms / (double)(TRIALS * duration_ms),
                               !trials[BEST].was_stopped };
    for (size_t i = 0; i < TRIALS; i++)
        replayed_trial_free(&trials[i]);
    return outcome;
}

TEST(curves_that_keep_their_order_save_much_and_keep_the_best)
{
    for (size_t slots = 1; slots <= 64; slots *= 8) {
        struct outcome outcome = replay(keeps_its_place, 0, slots);
        assert_true(outcome.saving > 0.5 && outcome.saving < 1);
        assert_true(outcome.kept_best);
    }
}

TEST(a_best_trial_that_is_last_until_its_end_is_lost)
{
    assert_false(replay(blooms_at_the_end, 0, 1).kept_best);
}

TEST(the_time_to_start_is_never_saved)
{
    assert_true(replay(keeps_its_place, (int64_t)9 * EPOCHS * EPOCH_MS, 1).saving < 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(curves_that_keep_their_order_save_much_and_keep_the_best),
        cmocka_unit_test(a_best_trial_that_is_last_until_its_end_is_lost),
        cmocka_unit_test(the_time_to_start_is_never_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
