#include "faults.h"

#include <inttypes.h>

#include "agent.h"
#include "coordinator.h"

static void fall_silent(struct world *world, struct agent *agent)
{
    agent->silent_until_ms = world->rig->now_ms + world_pick(world, 3 * RIG_SILENCE_MS / 2);
}

static void get_sigterm(struct world *world, struct agent *agent)
{
    (void)world;
    agent_interrupt(agent);
}

static void repeat_old_messages(struct world *world, struct agent *agent)
{
    for (size_t at = 0; at < agent->said.len && agent->greeted;) {
        AUTO(message_free) struct message message = { 0 };
        agent_read_frame(&agent->said, &at, &message);
        if (world_one_in(world, message.type == MESSAGE_HELLO ? 10 : 2))
            coordinator_hear(world, agent, &message);
    }
}

static void strike_a_worker(struct world *world)
{
    static const struct {
        const char *name;
        void (*worker_failure)(struct world *world, struct agent *agent);
    } mishaps[] = {
        { "is killed", agent_die },
        { "gets SIGTERM", get_sigterm },
        { "falls silent", fall_silent },
        { "loses its connection", agent_hang_up },
        { "repeats itself", repeat_old_messages },
        { "repeats itself", repeat_old_messages },
    };
    const struct engine *engine = &world->rig->engine;
    if (engine->worker_count == 0)
        return;
    int64_t worker = engine->workers[world_pick(world, (int64_t)engine->worker_count)]->row.id;
    struct agent *agent = world_agent(world, worker);
    int64_t which = world_pick(world, ARRAY_LEN(mishaps));
    if (!agent)
        return;
    world_note(world, "worker %" PRId64 " %s", worker, mishaps[which].name);
    mishaps[which].worker_failure(world, agent);
}

static void steer(struct world *world)
{
    struct engine *engine = &world->rig->engine;
    int64_t which = world_pick(world, 3);
    world->has_news = true;
    if (which == 0) {
        world_note(world, "stop");
        engine_halt(engine, RUN_STOPPED, NULL, world_one_in(world, 2) ? 0 : STOP_GRACE_MS);
    } else if (which == 1) {
        engine->run.scale = 1 + world_pick(world, 7);
        engine->dirty = true;
        world_note(world, "scale %" PRId64, engine->run.scale);
    } else if (!engine_is_halting(engine)) {
        world_note(world, "retry");
        rig_resume(world->rig, true);
    }
}

void mishaps_tick(struct world *world)
{
    if (world->disk && world_one_in(world, 6))
        coordinator_crash(world);
    if (!world_is_stormy(world) || !world_one_in(world, world->mishap_odds))
        return;
    int64_t which = world_pick(world, 10);
    if (which < 6 || world->down)
        strike_a_worker(world);
    else if (which < 8)
        coordinator_stall_disk(world);
    else
        steer(world);
}
