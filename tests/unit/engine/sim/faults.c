#include "faults.h"

#include <inttypes.h>

#include "adding.h"
#include "agent.h"
#include "coordinator.h"
#include "steering.h"

static void fall_silent(struct world *world, struct agent *agent)
{
    agent->silent_until_ms = world->fixture->now_ms + world_pick(world, 3 * FIXTURE_SILENCE_MS / 2);
}

static void get_sigterm(struct world *world, struct agent *agent)
{
    (void)world;
    agent_interrupt(agent);
}

/* The kernel kills the whole worker, so none of the tasks that share it can be blamed. */
static void run_out_of_memory(struct world *world, struct agent *agent)
{
    if (world->fixture->spec->resources.tasks_per_gpu == 1 || world->down ||
        engine_worker(&world->fixture->engine, agent->worker)->busy < 2)
        return;
    world->worker_out_of_memory = agent->worker;
    agent_die(world, agent);
}

static void repeat_old_messages(struct world *world, struct agent *agent)
{
    for (size_t at = 0; at < agent->delivered.len && agent->is_accepted;) {
        AUTO(message_free) struct message message = { 0 };
        agent_read_frame(&agent->delivered, &at, &message);
        if (world_one_in(world, message.type == MESSAGE_HELLO ? 10 : 2))
            coordinator_receive(world, agent, &message);
    }
}

static void inject_worker_fault(struct world *world)
{
    static const struct {
        const char *name;
        void (*inject)(struct world *world, struct agent *agent);
    } faults[] = {
        { "is killed", agent_die },
        { "runs out of memory, if it is shared", run_out_of_memory },
        { "gets SIGTERM", get_sigterm },
        { "falls silent", fall_silent },
        { "loses its connection", agent_disconnect },
        { "repeats itself", repeat_old_messages },
        { "repeats itself", repeat_old_messages },
    };
    const struct engine *engine = &world->fixture->engine;
    if (engine->worker_count == 0)
        return;
    int64_t worker = engine->workers[world_pick(world, (int64_t)engine->worker_count)]->row.id;
    struct agent *agent = world_agent(world, worker);
    int64_t which = world_pick(world, ARRAY_LEN(faults));
    if (!agent)
        return;
    world_log(world, "worker %" PRId64 " %s", worker, faults[which].name);
    faults[which].inject(world, agent);
}

static void inject_user_command(struct world *world)
{
    struct engine *engine = &world->fixture->engine;
    int64_t which = world_pick(world, 3);
    world->has_events = true;
    if (which == 0) {
        world_log(world, "stop");
        engine_halt(engine, RUN_STOPPED, NULL, world_one_in(world, 2) ? 0 : STOP_GRACE_MS);
    } else if (which == 1) {
        engine->run.scale = 1 + world_pick(world, 7);
        engine->dirty = true;
        world_log(world, "scale %" PRId64, engine->run.scale);
    } else if (!engine_is_halting(engine)) {
        world_log(world, "retry");
        fixture_resume(world->fixture, true);
    }
}

void faults_tick(struct world *world)
{
    if (world->disk && world_one_in(world, 6))
        coordinator_crash(world);
    if (world->steers && !world->down && world_has_faults(world) &&
        world_one_in(world, world->fault_odds))
        steering_give_command(world);
    if (world->trials_to_add > 0 && world_one_in(world, 4 * world->fault_odds))
        adding_give_command(world);
    if (!world_has_faults(world) || !world_one_in(world, world->fault_odds))
        return;
    int64_t which = world_pick(world, 10);
    if (which < 6 || world->down)
        inject_worker_fault(world);
    else if (which < 8)
        coordinator_stall_disk(world);
    else
        inject_user_command(world);
}
