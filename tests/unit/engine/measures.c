#include "fake_workers.h"

#include <inttypes.h>

#include "engine/batch/leaderboard.h"
#include "engine/metrics/rescore.h"

#define TWO "metrics: [acc, ms]\n"
#define REQUIRE "metric: {name: acc, goal: maximize}\nrequire: ms < 20\n"

static void finish(struct fixture *fixture, int64_t task, const char *printed)
{
    fake_print(fixture, task, printed);
    fake_exit(fixture, task, 0);
    assert_ok(rescore_if_due(&fixture->engine, fixture->store, &err));
}

TEST(all_values_come_from_the_model_that_gave_the_score)
{
    static const struct {
        const char *keys;
        const char *printed;
        double acc;
        double ms;
    } cases[] = {
        /* On one line, on lines with a counter each, and on lines with none. */
        { TWO, "acc=0.5 ms=1\nacc=0.9 ms=5\nacc=0.7 ms=3\n", 0.9, 5 },
        { TWO,
          "epoch 1 acc=0.5\nepoch 1 ms=1\nepoch 2 acc=0.9\nepoch 2 ms=5\nepoch 3 acc=0.7\n"
          "epoch 3 ms=3\n",
          0.9, 5 },
        { TWO, "acc=0.5\nms=1\nacc=0.9\nms=5\nacc=0.7\nms=3\n", 0.9, 5 },
        { TWO, "ms=1\nepoch 1 acc=0.5\nms=5\nepoch 2 acc=0.9\nms=3\nepoch 3 acc=0.7\n", 0.9, 5 },
        { TWO "metric: {summary: last}", "acc=0.5 ms=1\nacc=0.9 ms=5\nacc=0.7 ms=3\n", 0.7, 3 },
        /* Not equally often. */
        { TWO,
          "epoch 0 acc=0.1\nepoch 1 acc=0.9\nepoch 1 ms=5\nepoch 2 acc=0.7\nepoch 2 ms=3\n"
          "epoch 3 ms=1\n",
          0.9, 5 },
        { TWO, "epoch 1 acc=0.1\nepoch 1 ms=5\nepoch 2 acc=0.9\nepoch 3 acc=0.7\nepoch 3 ms=3\n",
          0.9, 5 },
        { TWO, "acc=0.5\nms=1\nacc=0.9\nms=5\nacc=0.7\n", 0.9, 5 },
        /* Once, or only outside the epochs. */
        { TWO, "acc=0.5\nacc=0.9\nacc=0.7\nms=4\n", 0.9, 4 },
        { TWO, "ms=4\nacc=0.5\nacc=0.9\nacc=0.7\n", 0.9, 4 },
        { TWO, "acc=0.9\nacc=0.5\nms=9\nms=4\n", 0.9, 4 },
        { "metrics: [ms, acc]", "ms=4\nacc=0.5\nacc=0.9\nacc=0.7\n", 0.9, 4 },
        { "metrics: [ms, acc]", "acc=0.5 ms=2\nacc=0.9 ms=5\nacc=0.7 ms=3\n", 0.5, 2 },
        { REQUIRE, "epoch 1 ms=1\nepoch 2 ms=6\nacc=0.9\n", 0.9, 6 },
        /* The lines that a person would read, and the mean over folds. */
        { TWO, "train acc=0.99 ms=1\nval acc=0.9 ms=5\ntrain acc=1 ms=2\nval acc=0.8 ms=6\n", 0.9,
          5 },
        { "metrics: [acc, {name: ms, line: gpu}]", "acc=0.9\ncpu ms=50\ngpu ms=5\n", 0.9, 5 },
        { TWO,
          "fold 1 epoch 1 acc=0.5 ms=2\nfold 1 epoch 2 acc=0.25 ms=9\n"
          "fold 2 epoch 1 acc=0.25 ms=9\nfold 2 epoch 2 acc=1 ms=4\n",
          0.75, 3 },
        { TWO "metric: {pattern: 'took (?<ms>\\d+)'}", "acc=0.9 ms=1\nit took 7 in all\n", 0.9, 7 },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, cases[i].keys);
        finish(fixture, 1, cases[i].printed);
        const struct task_record *row = fixture_row(fixture, 1);
        AUTO_JSON json_t *measures = json_loads(row->measures, 0, NULL);
        if (json_get_real(measures, "acc") != cases[i].acc ||
            json_get_real(measures, "ms") != cases[i].ms)
            fail_msg("%s gave %s", cases[i].printed, row->measures);
        assert_true(row->value == json_get_real(measures, fixture->spec->metric.name));
    }
}

TEST(a_further_name_may_have_unusual_characters)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, "metrics: [ms, 'mAP@[.5:.95]']");
    finish(fixture, 1, "ms=3\nmAP@[.5:.95]: 0.25\n");
    assert_string_equal(fixture_row(fixture, 1)->measures, "{\"ms\": 3.0, \"mAP@[.5:.95]\": 0.25}");
}

TEST(a_missing_or_broken_value_gets_its_state_and_reason)
{
    static const struct {
        const char *keys;
        const char *printed;
        enum task_state state;
        const char *reason;
    } cases[] = {
        { TWO, "acc=0.9 mss=3\n", TASK_FAILED, "in `metrics`, the metric ms never appeared" },
        { REQUIRE, "acc=0.9 mss=3\n", TASK_FAILED, "in `require`, the metric ms never appeared" },
        { TWO, "acc=0.9 ms=3\nacc=0.5 ms=nan\n", TASK_DIVERGED, "its ms was not a finite number" },
        { TWO, "acc=0.9\ncpu ms=50\ngpu ms=5\n", TASK_FAILED, "line: \"gpu\" for \"gpu ms=5\"" },
        { REQUIRE, "acc=0.9\ncpu ms=50\ngpu ms=5\n", TASK_FAILED, "`gpu ms` for \"gpu ms=5\"" },
        { REQUIRE, "acc=0.9 ms=nan\n", TASK_SUCCEEDED, "" },
        { REQUIRE, "acc=0.9 ms=20\n", TASK_SUCCEEDED, "" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free) struct fixture *fixture = fake_start(1, 1, cases[i].keys);
        finish(fixture, 1, cases[i].printed);
        const struct task_record *row = fixture_row(fixture, 1);
        assert_contains(row->reason ? row->reason : "", cases[i].reason);
        assert_int_equal(row->state, cases[i].state);
        assert_int_equal(engine_best(&fixture->engine).task, 0);
    }
}

TEST(a_name_of_require_is_not_misspelled_once_some_trial_gives_it)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(2, 1, REQUIRE);
    finish(fixture, 1, "acc=0.9\n");
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_FAILED);
    finish(fixture, 2, "acc=0.5\nms=3\n");
    assert_int_equal(fixture_row(fixture, 1)->state, TASK_SUCCEEDED);
    assert_int_equal(engine_best(&fixture->engine).task, 2);
}

static void assert_front(struct fixture *fixture, const char *expected)
{
    struct leaderboard *leaderboard = fixture->engine.batch.leaderboard;
    AUTO(buf_free) struct buf tasks = { 0 };
    for (size_t i = 0; i < leaderboard_count_front(leaderboard); i++)
        buf_addf(&tasks, "%" PRId64, leaderboard_front_member(leaderboard, i).task);
    assert_string_equal(buf_str(&tasks), expected);
    assert_int_equal(engine_best(&fixture->engine).task, *expected - '0');
}

TEST(the_front_is_of_those_that_meet_require_and_outlasts_the_coordinator)
{
    AUTO(fixture_free) struct fixture *fixture = fake_start(6, 1, TWO "require: ms < 20");
    finish(fixture, 1, "acc=0.9 ms=9\n");
    finish(fixture, 2, "acc=0.99 ms=30\n");
    finish(fixture, 3, "acc=0.5 ms=2\n");
    assert_front(fixture, "13");
    finish(fixture, 4, "acc=0.9 ms=8\n");
    finish(fixture, 5, "acc=0.5 ms=2\n");
    assert_front(fixture, "435");
    fixture_restart(fixture);
    assert_front(fixture, "435");
    struct misses misses = leaderboard_count_misses(fixture->engine.batch.leaderboard);
    assert_true(misses.count == 1 && misses.nearest == 2);
}

TEST(with_repeats_the_means_decide)
{
    AUTO(fixture_free)
    struct fixture *fixture = fake_start(3, 1, TWO "require: ms < 20\nrepeats: {seed: [1, 2]}");
    static const char *const printed[] = {
        "acc=0.9 ms=10\n", "acc=0.9 ms=40\n", "acc=0.8 ms=25\n",
        "acc=0.6 ms=5\n",  "acc=0.9 ms=16\n", "acc=0.1 ms=16\n",
    };
    for (size_t i = 0; i < ARRAY_LEN(printed); i++)
        finish(fixture, (int64_t)i + 1, printed[i]);
    assert_front(fixture, "3");
}

TEST(a_trial_that_misses_require_does_not_reach_the_target)
{
    AUTO(fixture_free)
    struct fixture *fixture =
        fake_start(3, 1, "metric: {name: acc, goal: maximize, target: 0.8}\nrequire: ms < 20");
    finish(fixture, 1, "acc=0.99 ms=30\n");
    assert_false(engine_reached_target(&fixture->engine));
    finish(fixture, 2, "acc=0.85 ms=10\n");
    assert_true(engine_reached_target(&fixture->engine));
}

/* Returns false if the trial was told to stop. */
static bool train(struct fixture *fixture, int64_t task, int acc)
{
    for (int epoch = 1; epoch <= 9; epoch++) {
        AUTO_FREE char *line = xasprintf("epoch %d/9 val acc=0.%d%d\n", epoch, acc, epoch);
        fake_print(fixture, task, line);
    }
    return !fake_running_task(fixture, task)->row.pruning;
}

TEST(trials_that_cannot_win_stop_no_others)
{
    static const char *const rules[] = { "{type: hyperband, min_iter: 1}",
                                         "{type: median, min_trials: 1}", "auto" };
    for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
        AUTO_FREE char *keys = xasprintf(REQUIRE "early_terminate: %s", rules[i]);
        AUTO(fixture_free) struct fixture *fixture = fake_start(40, 1, keys);
        int64_t task = 1;
        for (; task <= 12; task++) {
            assert_true(train(fixture, task, 99 - (int)task));
            finish(fixture, task, "ms=50\n");
        }
        fixture_restart(fixture);
        assert_true(fake_hello(fixture, 1, &(struct attempt_id){ task, 1 }));
        for (; task <= 24; task++) {
            assert_true(train(fixture, task, 30 + (int)task));
            finish(fixture, task, "ms=5\n");
        }
        assert_false(train(fixture, task, 10));
        assert_int_equal(engine_best(&fixture->engine).task, 24);
    }
}

TEST(a_running_trial_sets_the_bar_only_if_it_is_known_to_meet_require)
{
    static const struct {
        const char *first_line;
        bool is_stopped;
    } cases[] = { { "ms=5\n", true }, { "ms=50\n", false }, { "\n", false } };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(fixture_free)
        struct fixture *fixture =
            fake_start(2, 2, REQUIRE "parallel: 2\nearly_terminate: {type: median, min_trials: 1}");
        fake_print(fixture, 1, cases[i].first_line);
        assert_true(train(fixture, 1, 90));
        assert_int_equal(!train(fixture, 2, 20), cases[i].is_stopped);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_values_come_from_the_model_that_gave_the_score),
        cmocka_unit_test(a_further_name_may_have_unusual_characters),
        cmocka_unit_test(a_missing_or_broken_value_gets_its_state_and_reason),
        cmocka_unit_test(a_name_of_require_is_not_misspelled_once_some_trial_gives_it),
        cmocka_unit_test(the_front_is_of_those_that_meet_require_and_outlasts_the_coordinator),
        cmocka_unit_test(with_repeats_the_means_decide),
        cmocka_unit_test(a_trial_that_misses_require_does_not_reach_the_target),
        cmocka_unit_test(trials_that_cannot_win_stop_no_others),
        cmocka_unit_test(a_running_trial_sets_the_bar_only_if_it_is_known_to_meet_require),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
