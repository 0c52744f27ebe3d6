/* Usage: test_engine_simulation [FIRST_SEED [COUNT]] */
#include <inttypes.h>
#include <stdio.h>

#include "agent.h"
#include "base/number.h"
#include "coordinator.h"
#include "faults.h"
#include "invariants.h"

#define MAX_RECOVERY_MS (30 * MINUTE_MS)

struct scenario {
    int64_t first_seed;
    int64_t count;
    int64_t seed;
    struct world *world; /* left here by a failure */
};

static bool is_at_rest(const struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    return !world->down && !world->disk && !engine_is_active(engine) && !engine->dirty &&
           world->unsynced.len == 0;
}

static bool has_work_left(const struct engine *engine)
{
    return engine_needs_prepare(engine) || engine->run.counts[TASK_PENDING] > 0 ||
           engine_count_uncreated(engine) > 0;
}

/* The user resumes the run for as long as it halts. */
static void run_to_the_end(struct world *world)
{
    struct fixture *fixture = world->fixture;
    while (!is_at_rest(world) || has_work_left(&fixture->engine)) {
        if (is_at_rest(world)) {
            world_log(world, "resume");
            fixture_resume(fixture, world_has_faults(world) && world_one_in(world, 2));
            world->has_events = true;
        }
        fixture->now_ms += TICK_MS;
        assert_true(fixture->now_ms < world->faults_end_ms + MAX_RECOVERY_MS);
        faults_tick(world);
        for (size_t i = 0; i < world->agent_count; i++)
            agent_tick(world, world->agents[i]);
        coordinator_tick(world);
    }
}

/* Only a worker whose start was forgotten with the power may outlive the run, and that one is sent
 * away as soon as it calls. */
static void check_no_worker_is_left(const struct world *world)
{
    for (size_t i = 0; i < world->agent_count; i++) {
        const struct agent *agent = world->agents[i];
        assert_true(agent->dead || (world->crashes > 0 && !agent->is_accepted));
    }
}

/* Returns the history, for the caller to free. */
static char *simulate(struct scenario *scenario, int64_t seed, bool in_gangs)
{
    scenario->seed = seed;
    scenario->world = world_new(seed, in_gangs);
    run_to_the_end(scenario->world);
    check_outcome(scenario->world);
    check_no_worker_is_left(scenario->world);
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
        free(simulate(scenario, scenario->first_seed + i, false));
}

static void so_does_every_task_that_runs_on_a_gang(void **state)
{
    struct scenario *scenario = *state;
    for (int64_t i = 0; i < scenario->count; i++)
        free(simulate(scenario, scenario->first_seed + i, true));
}

static void the_same_seed_gives_the_same_history(void **state)
{
    struct scenario *scenario = *state;
    for (int64_t i = 0; i < MIN(scenario->count, 10); i++) {
        AUTO_FREE char *first = simulate(scenario, scenario->first_seed + i, i % 2 == 1);
        AUTO_FREE char *second = simulate(scenario, scenario->first_seed + i, i % 2 == 1);
        assert_string_equal(first, second);
    }
}

int main(int argc, char **argv)
{
    struct scenario scenario = { .first_seed = 1, .count = argc > 1 ? 1 : 300 };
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
        cmocka_unit_test_prestate_setup_teardown(the_same_seed_gives_the_same_history, NULL,
                                                 explain_failure, &scenario),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
