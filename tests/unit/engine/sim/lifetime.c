#include "lifetime.h"

#include "adding.h"
#include "agent.h"
#include "coordinator.h"
#include "engine/batch/finish_step.h"
#include "faults.h"
#include "invariants.h"
#include "steering.h"

#define MAX_RECOVERY_MS HOUR_MS

static bool is_at_rest(const struct world *world)
{
    const struct engine *engine = &world->fixture->engine;
    return !world->down && !world->disk && !engine_is_active(engine) && !engine->dirty &&
           world->unsynced.len == 0;
}

static bool has_work_left(const struct engine *engine)
{
    return engine->run.state == RUN_STOPPED || engine_needs_prepare(engine) ||
           finish_step_is_due(engine) || engine->run.counts[TASK_PENDING] > 0 ||
           engine->run.counts[TASK_PAUSED] > 0 || engine_count_uncreated(engine) > 0;
}

bool lifetime_is_over(const struct world *world)
{
    return is_at_rest(world) && !has_work_left(&world->fixture->engine) &&
           world->trials_to_add == 0;
}

void lifetime_tick(struct world *world)
{
    struct fixture *fixture = world->fixture;
    if (is_at_rest(world))
        adding_give_command(world);
    if (is_at_rest(world)) {
        steering_release_paused(world);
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

/* Only a worker whose start was forgotten with the power may outlive the run, and that one is sent
 * away as soon as it calls. */
static void check_no_worker_is_left(const struct world *world)
{
    for (size_t i = 0; i < world->agent_count; i++) {
        const struct agent *agent = world->agents[i];
        assert_true(agent->dead || (world->crashes > 0 && !agent->is_accepted));
    }
}

void lifetime_check_end(struct world *world)
{
    check_outcome(world);
    adding_check_outcome(world);
    check_no_worker_is_left(world);
}
