#include "../unit.h"

#include <math.h>

#include "search/model/rng.h"
#include "stopping/stopper.h"

#define MAX_TASKS 200
#define EPOCHS 54 /* so the rungs are at 2, 6 and 17 */
#define EPOCH_MS 60000
#define CONTINUOUS "parameters: {x: {min: 0.0, max: 1.0}}\n"
#define LISTED "parameters: {x: {values: [1, 2, 3]}}\n"
#define AUTO_RULE "metric: {name: loss, step: epoch}\nearly_terminate: auto\n"

static const struct outlook pausing = { true, 1000, 5000, INT64_MAX, 1 };
static const struct outlook stopping = { false, 0, 5000, INT64_MAX, 4 };

struct sweep {
    struct spec *spec;
    struct stopper *stopper;
    struct outlook outlook;
    double length; /* that trials announce, or NaN */
    struct curve curves[MAX_TASKS + 1];
    enum stopper_state states[MAX_TASKS + 1];
    int64_t last_task;
    struct buf reason;
};

static struct sweep sweep_make(const char *keys, struct outlook outlook)
{
    AUTO_FREE char *text = xasprintf("command: train ${x}\nmethod: random\n%s", keys);
    struct spec_input input = { "f.yaml", text, .text_len = strlen(text) };
    struct sweep sweep = { .outlook = outlook, .length = EPOCHS };
    assert_ok(spec_parse(&input, &sweep.spec, &err));
    sweep.stopper = stopper_new(sweep.spec);
    return sweep;
}

static void sweep_free(struct sweep *sweep)
{
    for (size_t i = 0; i <= MAX_TASKS; i++)
        curve_free(&sweep->curves[i]);
    stopper_free(sweep->stopper);
    spec_free(sweep->spec);
    buf_free(&sweep->reason);
}
DEFINE_AUTO_STRUCT(struct sweep, sweep_free)

#define SWEEP(keys, outlook) AUTO(sweep_free) struct sweep sweep = sweep_make(keys, outlook)

static void set_state(struct sweep *sweep, int64_t task, enum stopper_state state)
{
    sweep->last_task = MAX(sweep->last_task, task);
    stopper_set_state(sweep->stopper, task, sweep->states[task] = state);
}

static enum verdict report(struct sweep *sweep, int64_t task, double step, double value)
{
    struct curve *curve = &sweep->curves[task];
    while (curve->len > 0 && curve_last(curve).step >= step)
        curve->len--;
    PUSH(curve->points, curve->len, ((struct point){ step, value }));
    set_state(sweep, task, STOPPER_RUNNING);
    stopper_update(sweep->stopper, task, curve, false);
    stopper_set_extent(sweep->stopper, task, (struct trial_extent){ sweep->length, EPOCH_MS });
    buf_set_len(&sweep->reason, 0);
    return stopper_judge(sweep->stopper, task, &sweep->outlook, &sweep->reason);
}

static void obey(struct sweep *sweep, int64_t task, enum verdict verdict)
{
    static const enum stopper_state states[] = { [VERDICT_GO_ON] = STOPPER_FINISHED,
                                                 [VERDICT_PAUSE] = STOPPER_PAUSED,
                                                 [VERDICT_STOP] = STOPPER_ENDED };
    set_state(sweep, task, states[verdict]);
}

/* Reports a constant loss until the trial is told to leave, or ends. Returns its last epoch. */
static size_t train(struct sweep *sweep, int64_t task, double loss, size_t epochs)
{
    const struct curve *curve = &sweep->curves[task];
    enum verdict verdict = VERDICT_GO_ON;
    while (verdict == VERDICT_GO_ON && curve->len < epochs)
        verdict = report(sweep, task, (double)curve->len + 1, loss);
    obey(sweep, task, verdict);
    return curve->len;
}

TEST(rungs_are_shares_of_each_trials_own_length)
{
    SWEEP(CONTINUOUS AUTO_RULE, stopping);
    assert_int_equal(train(&sweep, 1, 1, EPOCHS), EPOCHS);
    assert_int_equal(train(&sweep, 2, 2, EPOCHS), 2);
    assert_string_equal(sweep.reason.data,
                        "at epoch 2, its loss of 2 was not the most promising of 2");
    sweep.length = 270;
    assert_int_equal(train(&sweep, 3, 3, 270), 10);
}

TEST(the_length_comes_from_the_best_trial_that_finished)
{
    SWEEP(CONTINUOUS AUTO_RULE, stopping);
    sweep.length = NAN;
    assert_int_equal(train(&sweep, 1, 5, 3), 3);
    assert_int_equal(train(&sweep, 2, 1, 256), 256);
    assert_int_equal(train(&sweep, 3, 9, 256), 10);
}

TEST(a_script_that_stops_by_itself_is_judged_by_how_far_it_really_goes)
{
    SWEEP(CONTINUOUS AUTO_RULE, stopping);
    sweep.length = 1000;
    train(&sweep, 1, 1, EPOCHS);
    assert_int_equal(train(&sweep, 2, 2, EPOCHS), 2);
}

TEST(before_any_length_is_known_the_best_goes_on_and_the_rest_wait)
{
    SWEEP(CONTINUOUS AUTO_RULE, pausing);
    sweep.length = NAN;
    for (int step = 500; step <= 5000; step += 500)
        assert_int_equal(report(&sweep, 1, step, 1), VERDICT_GO_ON);
    assert_int_equal(report(&sweep, 2, 500, 2), VERDICT_GO_ON);
    assert_int_equal(report(&sweep, 2, 1000, 2), VERDICT_GO_ON);
    assert_int_equal(report(&sweep, 2, 1500, 2), VERDICT_PAUSE);
}

TEST(no_trial_is_judged_before_min_iter_or_at_its_last_step)
{
    SWEEP(CONTINUOUS "metric: {name: loss}\nearly_terminate: {type: auto, min_iter: 10}", stopping);
    train(&sweep, 1, 1, EPOCHS);
    assert_int_equal(train(&sweep, 2, 2, EPOCHS), 10);
    sweep.length = 10;
    train(&sweep, 3, 3, 10);
    assert_int_equal(sweep.states[3], STOPPER_FINISHED);
}

TEST(a_paused_trial_resumes_once_it_is_among_the_best)
{
    SWEEP(CONTINUOUS AUTO_RULE, pausing);
    for (int64_t task = 1; task <= 7; task++) {
        assert_int_equal(stopper_choose_resume(sweep.stopper, &pausing), 0);
        train(&sweep, task, task == 2 ? 0 : (double)task, EPOCHS);
        assert_int_equal(sweep.states[task], STOPPER_PAUSED);
    }
    assert_int_equal(stopper_choose_resume(sweep.stopper, &pausing), 2);
    assert_int_equal(train(&sweep, 2, 0, EPOCHS), 6);
}

TEST(a_dear_restart_stops_a_trial_at_an_early_rung_and_pauses_it_at_a_late_one)
{
    SWEEP(CONTINUOUS AUTO_RULE, pausing);
    sweep.outlook.restart_ms = (int64_t)3 * EPOCH_MS;
    assert_int_equal(train(&sweep, 1, 2, EPOCHS), 2);
    assert_int_equal(sweep.states[1], STOPPER_ENDED);
    assert_int_equal(train(&sweep, 2, 1, EPOCHS), 6);
    assert_int_equal(sweep.states[2], STOPPER_PAUSED);
}

TEST(the_first_trial_is_stopped_only_in_a_long_sweep_with_few_slots)
{
    static const struct {
        int64_t trials_left, work_left_ms, slots;
        size_t epochs;
    } cases[] = {
        { 64, INT64_MAX, 3, 2 },
        { 63, INT64_MAX, 3, EPOCHS },
        { 64, INT64_MAX, 4, EPOCHS },
        { 64, EPOCH_MS, 1, EPOCHS },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        SWEEP(CONTINUOUS AUTO_RULE, stopping);
        sweep.outlook.trials_left = cases[i].trials_left;
        sweep.outlook.work_left_ms = cases[i].work_left_ms;
        sweep.outlook.slots = cases[i].slots;
        assert_int_equal(train(&sweep, 1, 2, EPOCHS), cases[i].epochs);
        if (cases[i].epochs < EPOCHS)
            assert_contains(sweep.reason.data, "was the first of a long sweep");
        assert_int_equal(train(&sweep, 2, 1, EPOCHS), EPOCHS);
    }
}

TEST(a_first_trial_that_is_no_random_draw_is_not_stopped_for_being_first)
{
    static const char *const files[] = {
        CONTINUOUS AUTO_RULE "try_first: [{x: 0.5}]\n",
        LISTED AUTO_RULE,
    };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        SWEEP(files[i], stopping);
        sweep.outlook.slots = 1;
        assert_int_equal(train(&sweep, 1, 2, EPOCHS), EPOCHS);
    }
}

TEST(a_rung_is_more_lenient_to_trials_that_cannot_pause)
{
    for (int pauses = 0; pauses <= 1; pauses++) {
        SWEEP(CONTINUOUS AUTO_RULE, pauses ? pausing : stopping);
        for (int64_t task = 1; task <= 7; task++)
            train(&sweep, task, (double)task, EPOCHS);
        assert_int_equal(train(&sweep, 8, 1.5, EPOCHS), pauses ? 2 : 6);
    }
}

TEST(a_trial_that_improves_fast_outranks_a_flat_one_at_the_first_rung)
{
    SWEEP(CONTINUOUS AUTO_RULE, stopping);
    train(&sweep, 1, 5, EPOCHS);
    report(&sweep, 2, 1, 8);
    assert_int_equal(report(&sweep, 2, 2, 6), VERDICT_GO_ON);
}

TEST(the_best_are_finished_as_the_budget_ends)
{
    SWEEP(CONTINUOUS AUTO_RULE, pausing);
    train(&sweep, 1, 2, EPOCHS);
    train(&sweep, 2, 1, EPOCHS);
    sweep.outlook.work_left_ms = (int64_t)2 * EPOCHS * EPOCH_MS;
    assert_int_equal(stopper_choose_resume(sweep.stopper, &sweep.outlook), 0);
    sweep.outlook.work_left_ms = EPOCHS * EPOCH_MS - 1;
    assert_int_equal(stopper_choose_resume(sweep.stopper, &sweep.outlook), 2);
    assert_int_equal(train(&sweep, 2, 1, EPOCHS), EPOCHS);
    sweep.outlook.work_left_ms = sweep.outlook.trials_left = 0;
    assert_int_equal(stopper_choose_give_up(sweep.stopper, &sweep.outlook, &sweep.reason), 1);
}

TEST(if_the_best_trial_fails_the_next_is_finished)
{
    SWEEP(CONTINUOUS AUTO_RULE, pausing);
    train(&sweep, 1, 1, EPOCHS);
    train(&sweep, 2, 2, EPOCHS);
    set_state(&sweep, 1, STOPPER_ENDED);
    sweep.outlook.trials_left = 0;
    assert_int_equal(stopper_choose_resume(sweep.stopper, &sweep.outlook), 2);
    assert_int_equal(train(&sweep, 2, 2, EPOCHS), EPOCHS);
}

TEST(two_reports_that_are_not_finite_stop_a_trial_for_good)
{
    SWEEP(CONTINUOUS AUTO_RULE, stopping);
    for (int epoch = 1; epoch < 40; epoch++)
        assert_int_equal(report(&sweep, 1, epoch, epoch == 6 ? NAN : 1), VERDICT_GO_ON);
    sweep.outlook = pausing;
    assert_int_equal(report(&sweep, 1, 40, NAN), VERDICT_GO_ON);
    assert_int_equal(report(&sweep, 1, 41, INFINITY), VERDICT_STOP);
    assert_string_equal(sweep.reason.data, "at epoch 41, its loss was not a finite number");
}

TEST(a_step_with_many_reports_is_judged_once_the_next_begins)
{
    SWEEP(CONTINUOUS AUTO_RULE, stopping);
    for (int batch = 0; batch < 9; batch++)
        report(&sweep, 1, 1 + floor(batch / 3.0), 1 - batch / 100.0);
    for (int batch = 0; batch < 6; batch++)
        assert_int_equal(report(&sweep, 2, 1 + floor(batch / 3.0), 9 - batch), VERDICT_GO_ON);
    assert_int_equal(report(&sweep, 2, 3, 3), VERDICT_STOP);
    assert_contains(sweep.reason.data, "at epoch 2, its loss of 4 ");
}

TEST(a_copy_of_the_best_curve_goes_on)
{
    const char *const files[] = { CONTINUOUS AUTO_RULE, LISTED AUTO_RULE };
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        SWEEP(files[i], stopping);
        for (int64_t task = 1; task < 10; task++)
            train(&sweep, task, (double)task, EPOCHS);
        assert_true(train(&sweep, 10, 1, EPOCHS) > 2);
    }
}

TEST(among_listed_values_a_copy_shares_the_place_of_its_original)
{
    SWEEP(LISTED AUTO_RULE, stopping);
    for (int64_t task = 9; task < 14; task++)
        train(&sweep, task, (double)task, EPOCHS);
    assert_int_equal(train(&sweep, 14, 9, EPOCHS), EPOCHS);
}

TEST(what_another_rule_saved_is_ignored)
{
    SWEEP(CONTINUOUS "metric: {name: loss}\nearly_terminate: {type: hyperband, min_iter: 1}",
          stopping);
    AUTO(sweep_free) struct sweep updated = sweep_make(CONTINUOUS AUTO_RULE, stopping);
    AUTO(buf_free) struct buf saved = { 0 };
    train(&sweep, 1, 1, EPOCHS);
    stopper_save(sweep.stopper, 1, &saved);
    stopper_restore(updated.stopper, 1, &saved);
    stopper_update(updated.stopper, 1, &(struct curve){ 0 }, false);
    stopper_update(updated.stopper, 1, &sweep.curves[1], false);
    updated.length = NAN;
    assert_int_equal(train(&updated, 2, 2, EPOCHS), 2);
}

TEST(a_rung_at_which_all_trials_tie_stops_none_once_that_shows)
{
    SWEEP(CONTINUOUS AUTO_RULE, pausing);
    for (int64_t task = 9; task < 12; task++)
        train(&sweep, task, 1, EPOCHS);
    assert_true(train(&sweep, 12, 1, EPOCHS) > 2);
    assert_int_equal(stopper_choose_resume(sweep.stopper, &pausing), 9);
}

TEST(a_rung_that_has_misled_lets_more_trials_go_on)
{
    for (int misleads = 0; misleads <= 1; misleads++) {
        SWEEP(CONTINUOUS AUTO_RULE, stopping);
        for (int epoch = 1; epoch <= 6; epoch++)
            report(&sweep, 1, epoch, misleads && epoch > 2 ? 0 : 5);
        for (int64_t task = 2; task <= 5; task++)
            train(&sweep, task, 6 - (double)task, EPOCHS);
        assert_int_equal(train(&sweep, 6, 4.5, EPOCHS) > 2, misleads);
    }
}

TEST(an_estimate_adds_what_the_best_trials_went_on_to_gain)
{
    SWEEP(CONTINUOUS "metric: {name: acc, goal: maximize}\nearly_terminate: auto", stopping);
    for (int epoch = 1; epoch <= EPOCHS; epoch++)
        report(&sweep, 1, epoch, epoch < 30 ? 50 : 80);
    set_state(&sweep, 1, STOPPER_FINISHED);
    train(&sweep, 2, 40, EPOCHS);
    report(&sweep, 3, 1, 60);
    double scores[4];
    stopper_estimate(sweep.stopper, (int64_t[]){ 1, 2, 3, -1 }, scores, 4);
    assert_true(scores[0] == -80 && scores[1] == -70 && isnan(scores[2]) && isnan(scores[3]));
}

/* Replaces the stopper as a new coordinator would. */
static void restart(struct sweep *sweep)
{
    struct stopper *heir = stopper_new(sweep->spec);
    AUTO(buf_free) struct buf saved = { 0 };
    for (int64_t task = 1; task <= sweep->last_task; task++) {
        stopper_save(sweep->stopper, task, &saved);
        stopper_restore(heir, task, &saved);
        stopper_set_state(heir, task, sweep->states[task]);
    }
    stopper_free(sweep->stopper);
    sweep->stopper = heir;
}

/* Returns the task that a free slot gets, or 0. */
static int64_t fill_slot(struct sweep *sweep, struct buf *log)
{
    int64_t task;
    while ((task = stopper_choose_give_up(sweep->stopper, &sweep->outlook, log))) {
        assert_int_equal(sweep->states[task], STOPPER_PAUSED);
        set_state(sweep, task, STOPPER_ENDED);
    }
    if ((task = stopper_choose_resume(sweep->stopper, &sweep->outlook))) {
        assert_int_equal(sweep->states[task], STOPPER_PAUSED);
    } else if (sweep->outlook.trials_left > 0) {
        sweep->outlook.trials_left--;
        task = sweep->last_task + 1;
    }
    if (task)
        set_state(sweep, task, STOPPER_RUNNING);
    return task;
}

/* Values are coarse, so that some tie. Trials repeat steps, diverge, and differ in length. */
static bool take_random_step(struct sweep *sweep, int64_t task, int64_t seed, struct rng *rng,
                             struct buf *log)
{
    struct rng own = rng_for(seed, task, "trial");
    double length = seed % 3 ? 30 : 1 + (double)rng_up_to(&own, 60);
    double step = fmax(curve_last(&sweep->curves[task]).step + (rng_unit(rng) > 0.02), 1);
    double value = round(10 * rng_unit(&own) + 10 * rng_unit(&own) / step + rng_unit(rng));
    sweep->length = seed % 2 ? length : NAN;
    enum verdict verdict = report(sweep, task, step, rng_unit(rng) < 0.02 ? NAN : value);
    buf_addf(log, "%d %d %s\n", (int)task, verdict, buf_str(&sweep->reason));
    assert_int_equal(sweep->reason.len > 0, verdict != VERDICT_GO_ON);
    assert_true(verdict != VERDICT_PAUSE || sweep->outlook.may_pause);
    if (verdict == VERDICT_GO_ON && step < length)
        return true;
    obey(sweep, task, step < length ? verdict : VERDICT_GO_ON);
    return false;
}

static void run_random_sweep(int64_t seed, bool restarts, struct buf *log)
{
    SWEEP(seed % 5 ? CONTINUOUS AUTO_RULE : LISTED AUTO_RULE, seed % 7 ? pausing : stopping);
    struct rng rng = rng_for(seed, 0, "sweep");
    int64_t slots[4] = { 0 };
    sweep.outlook.slots = 1 + (int64_t)rng_up_to(&rng, ARRAY_LEN(slots) - 1);
    sweep.outlook.trials_left = 1 + (int64_t)rng_up_to(&rng, seed % 10 ? 30 : MAX_TASKS - 1);
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (int64_t i = 0; i < sweep.outlook.slots; i++) {
            slots[i] = slots[i] ? slots[i] : fill_slot(&sweep, log);
            is_busy |= slots[i] != 0;
            if (slots[i] && !take_random_step(&sweep, slots[i], seed, &rng, log))
                slots[i] = 0;
        }
        if (rng_unit(&rng) < 0.1 && restarts)
            restart(&sweep);
    }
    size_t counts[STOPPER_ENDED + 1] = { 0 };
    for (int64_t task = 1; task <= sweep.last_task; task++)
        counts[sweep.states[task]]++;
    assert_int_equal(counts[STOPPER_PAUSED] + counts[STOPPER_RUNNING], 0);
    assert_int_not_equal(counts[STOPPER_FINISHED], 0);
}

TEST(every_sweep_ends_with_a_finished_trial_and_restarts_change_nothing)
{
    for (int64_t seed = 0; seed < 100; seed++) {
        AUTO(buf_free) struct buf steady = { 0 };
        AUTO(buf_free) struct buf restarted = { 0 };
        run_random_sweep(seed, false, &steady);
        run_random_sweep(seed, true, &restarted);
        assert_string_equal(steady.data, restarted.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rungs_are_shares_of_each_trials_own_length),
        cmocka_unit_test(the_length_comes_from_the_best_trial_that_finished),
        cmocka_unit_test(a_script_that_stops_by_itself_is_judged_by_how_far_it_really_goes),
        cmocka_unit_test(before_any_length_is_known_the_best_goes_on_and_the_rest_wait),
        cmocka_unit_test(no_trial_is_judged_before_min_iter_or_at_its_last_step),
        cmocka_unit_test(a_paused_trial_resumes_once_it_is_among_the_best),
        cmocka_unit_test(a_dear_restart_stops_a_trial_at_an_early_rung_and_pauses_it_at_a_late_one),
        cmocka_unit_test(the_first_trial_is_stopped_only_in_a_long_sweep_with_few_slots),
        cmocka_unit_test(a_first_trial_that_is_no_random_draw_is_not_stopped_for_being_first),
        cmocka_unit_test(a_rung_is_more_lenient_to_trials_that_cannot_pause),
        cmocka_unit_test(a_trial_that_improves_fast_outranks_a_flat_one_at_the_first_rung),
        cmocka_unit_test(the_best_are_finished_as_the_budget_ends),
        cmocka_unit_test(if_the_best_trial_fails_the_next_is_finished),
        cmocka_unit_test(two_reports_that_are_not_finite_stop_a_trial_for_good),
        cmocka_unit_test(a_step_with_many_reports_is_judged_once_the_next_begins),
        cmocka_unit_test(a_copy_of_the_best_curve_goes_on),
        cmocka_unit_test(among_listed_values_a_copy_shares_the_place_of_its_original),
        cmocka_unit_test(what_another_rule_saved_is_ignored),
        cmocka_unit_test(a_rung_at_which_all_trials_tie_stops_none_once_that_shows),
        cmocka_unit_test(a_rung_that_has_misled_lets_more_trials_go_on),
        cmocka_unit_test(an_estimate_adds_what_the_best_trials_went_on_to_gain),
        cmocka_unit_test(every_sweep_ends_with_a_finished_trial_and_restarts_change_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
