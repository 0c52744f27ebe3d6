/* Usage: test_engine_simulation [FIRST_SEED [COUNT]] */
#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "lifetime.h"
#include "sharing_invariants.h"

struct scenario {
    int64_t first_seed;
    int64_t count;
    int64_t seed;
    int64_t resumed_to_the_end;
    int64_t finish_reruns;
    int64_t commands_obeyed;

    /* Left here by a failure. */
    struct world *world;
    struct team *team;
};

/* Returns the history, for the caller to free. */
static char *simulate(struct scenario *scenario, int64_t seed, struct world_kind kind)
{
    scenario->seed = seed;
    scenario->world = world_new(seed, kind);
    while (!lifetime_is_over(scenario->world))
        lifetime_tick(scenario->world);
    lifetime_check_end(scenario->world);
    scenario->resumed_to_the_end += scenario->world->resumed_to_the_end;
    scenario->commands_obeyed += scenario->world->commands_obeyed;
    scenario->finish_reruns += scenario->world->finish_reruns;
    char *history = buf_steal(&scenario->world->history);
    world_free(STEAL(scenario->world));
    return history;
}

static int explain_failure(void **state)
{
    struct scenario *scenario = *state;
    if (!scenario->world)
        return 0;
    fprintf(stderr, "%sSeed %" PRId64 " failed.\n", buf_str(&scenario->world->history),
            scenario->seed);
    world_free(STEAL(scenario->world));
    return 0;
}

static void every_task_ends_with_one_result_whatever_happens(void **state)
{
    struct scenario *scenario = *state;
    for (int64_t i = 0; i < scenario->count; i++)
        free(simulate(scenario, scenario->first_seed + i, (struct world_kind){ 0 }));
}

static void so_does_every_task_that_runs_on_a_gang(void **state)
{
    struct scenario *scenario = *state;
    for (int64_t i = 0; i < scenario->count; i++)
        free(simulate(scenario, scenario->first_seed + i, (struct world_kind){ .in_gangs = true }));
}

static void so_does_every_trial_of_a_sweep_that_pauses_them(void **state)
{
    struct scenario *scenario = *state;
    int64_t count = (scenario->count + 1) / 2;
    for (int64_t seed = scenario->first_seed; seed < scenario->first_seed + count; seed++)
        free(simulate(scenario, seed, (struct world_kind){ seed % 4 == 0, .pauses = true }));
    assert_true(scenario->resumed_to_the_end >= count / 30);
}

/* With these, a task is interrupted again and again before its first report, and rewound. */
static void a_rewound_attempt_leaves_no_report_behind(void **state)
{
    static const int64_t seeds[] = { 1000, 1580 };
    for (size_t i = 0; i < ARRAY_LEN(seeds); i++)
        free(simulate(*state, seeds[i], (struct world_kind){ 0 }));
}

static void no_repeat_is_lost_or_doubled_whatever_happens(void **state)
{
    struct scenario *scenario = *state;
    int64_t count = (scenario->count + 1) / 2;
    for (int64_t seed = scenario->first_seed; seed < scenario->first_seed + count; seed++)
        free(simulate(
            scenario, seed,
            (struct world_kind){ seed % 5 == 0, .pauses = seed % 4 == 0, .repeats = true }));
}

static void what_a_user_asks_of_a_task_holds_whatever_happens(void **state)
{
    struct scenario *scenario = *state;
    for (int64_t seed = scenario->first_seed; seed < scenario->first_seed + scenario->count; seed++)
        free(simulate(scenario, seed,
                      (struct world_kind){ .in_gangs = seed % 5 == 0,
                                           .pauses = seed % 3 == 0,
                                           .repeats = seed % 4 == 0,
                                           .steers = true }));
    assert_true(scenario->commands_obeyed >= scenario->count - 1);
}

static void no_added_trial_is_lost_or_doubled_whatever_happens(void **state)
{
    struct scenario *scenario = *state;
    int64_t count = (scenario->count + 1) / 2;
    for (int64_t seed = scenario->first_seed; seed < scenario->first_seed + count; seed++)
        free(simulate(scenario, seed,
                      (struct world_kind){ .in_gangs = seed % 7 == 0,
                                           .pauses = seed % 5 == 0,
                                           .repeats = seed % 3 == 0,
                                           .steers = seed % 2 == 0,
                                           .adds = true }));
}

static void finish_runs_once_for_each_winner_whatever_happens(void **state)
{
    struct scenario *scenario = *state;
    int64_t count = (scenario->count + 1) / 2;
    for (int64_t seed = scenario->first_seed; seed < scenario->first_seed + count; seed++)
        free(simulate(scenario, seed,
                      (struct world_kind){ .in_gangs = seed % 5 == 0,
                                           .pauses = seed % 16 == 0,
                                           .repeats = seed % 7 == 0,
                                           .finishes = true,
                                           .steers = seed % 3 == 0,
                                           .adds = seed % 4 != 1 }));
    assert_true(scenario->finish_reruns >= count / 20);
}

static int explain_sharing_failure(void **state)
{
    struct scenario *scenario = *state;
    const struct team *team = scenario->team;
    if (!team)
        return 0;
    for (size_t i = 0; i < team->count; i++) {
        const struct member *member = &team->members[i];
        fprintf(stderr, "Run %zu of %s holds %" PRId64 " GPUs, %" PRId64 " for each worker:\n%s", i,
                member->owner, team_held(member), member->world->worker_gpus,
                buf_str(&member->world->history));
    }
    fprintf(stderr, "Seed %" PRId64 " failed, with a quota of %" PRId64 ".\n", scenario->seed,
            team->limit);
    team_free(STEAL(scenario->team));
    return 0;
}

static void simulate_sharing(struct scenario *scenario, bool is_calm)
{
    int64_t count = (scenario->count + 2) / 3;
    int64_t handovers = 0;
    for (int64_t i = 0; i < count; i++) {
        scenario->seed = scenario->first_seed + i;
        scenario->team = team_new(scenario->seed, is_calm);
        while (team_tick(scenario->team))
            check_sharing(scenario->team);
        handovers += scenario->team->handovers;
        team_free(STEAL(scenario->team));
    }
    assert_true(handovers >= count / 10);
}

static void runs_share_a_quota_and_pass_no_worker_back_and_forth(void **state)
{
    simulate_sharing(*state, true);
}

static void no_run_that_shares_a_quota_starves_or_loses_a_result_whatever_happens(void **state)
{
    simulate_sharing(*state, false);
}

static void the_same_seed_gives_the_same_history(void **state)
{
    struct scenario *scenario = *state;
    for (int64_t i = 0; i < MIN(scenario->count, 10); i++) {
        struct world_kind kind = { .in_gangs = i % 2 == 1, .pauses = i % 3 == 2 };
        AUTO_FREE char *first = simulate(scenario, scenario->first_seed + i, kind);
        AUTO_FREE char *second = simulate(scenario, scenario->first_seed + i, kind);
        assert_string_equal(first, second);
    }
}

int main(int argc, char **argv)
{
    struct scenario scenario = { .first_seed = 1, .count = argc > 1 ? 1 : 150 };
    if ((argc > 1 && !number_parse_int(argv[1], &scenario.first_seed)) ||
        (argc > 2 && !number_parse_int(argv[2], &scenario.count))) {
        fprintf(stderr, "usage: %s [FIRST_SEED [COUNT]]\n", argv[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate_setup_teardown(every_task_ends_with_one_result_whatever_happens,
                                                 NULL, explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(so_does_every_task_that_runs_on_a_gang, NULL,
                                                 explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(a_rewound_attempt_leaves_no_report_behind, NULL,
                                                 explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(so_does_every_trial_of_a_sweep_that_pauses_them,
                                                 NULL, explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(no_repeat_is_lost_or_doubled_whatever_happens,
                                                 NULL, explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(what_a_user_asks_of_a_task_holds_whatever_happens,
                                                 NULL, explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(no_added_trial_is_lost_or_doubled_whatever_happens,
                                                 NULL, explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(finish_runs_once_for_each_winner_whatever_happens,
                                                 NULL, explain_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(
            runs_share_a_quota_and_pass_no_worker_back_and_forth, NULL, explain_sharing_failure,
            &scenario),
        cmocka_unit_test_prestate_setup_teardown(
            no_run_that_shares_a_quota_starves_or_loses_a_result_whatever_happens, NULL,
            explain_sharing_failure, &scenario),
        cmocka_unit_test_prestate_setup_teardown(the_same_seed_gives_the_same_history, NULL,
                                                 explain_failure, &scenario),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
