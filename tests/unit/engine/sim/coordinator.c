#include "coordinator.h"

#include <inttypes.h>

#include "agent.h"
#include "engine/attempt.h"
#include "engine/batch/finish_step.h"
#include "engine/schedule.h"
#include "engine/worker_events.h"
#include "finish.h"
#include "folders.h"
#include "invariants.h"

static bool copy_log(void *disk, void *record)
{
    store_put_log(disk, record);
    return true;
}

static bool copy_task(void *context, void *record)
{
    struct world *world = context;
    const struct task_record *task = record;
    store_put_task(world->disk, task);
    fixture_query(world->fixture, QUERY_LOG_FROM, task->id, copy_log, world->disk);
    return true;
}

static bool copy_run(void *disk, void *record)
{
    store_put_run(disk, record);
    return true;
}

static bool copy_worker(void *disk, void *record)
{
    store_put_worker(disk, record);
    return true;
}

static bool copy_event(void *disk, void *record)
{
    store_put_event(disk, record);
    return true;
}

void coordinator_stall_disk(struct world *world)
{
    if (world->disk)
        return;
    world_log(world, "the disk stalls");
    assert_ok(store_open(":memory:", true, &world->disk, &err));
    store_begin(world->disk);
    fixture_query(world->fixture, QUERY_RUN, 0, copy_run, world->disk);
    fixture_query(world->fixture, QUERY_WORKERS, 0, copy_worker, world->disk);
    fixture_query(world->fixture, QUERY_EVENTS_AFTER, 0, copy_event, world->disk);
    fixture_query(world->fixture, QUERY_TASKS_AFTER, FINISH_TASK - 1, copy_task, world);
    assert_ok(store_commit(world->disk, &err));
}

void coordinator_crash(struct world *world)
{
    world_log(world, "%s", world->disk ? "the power fails" : "the coordinator dies");
    for (size_t i = 0; i < world->agent_count; i++) {
        agent_disconnect(world, world->agents[i]);
        buf_free(&world->agents[i]->delivered);
    }
    for (size_t i = 0; i < world->command_count; i++)
        world->commands[i]->orphaned = true;
    if (world->disk) {
        store_close(world->fixture->store);
        world->fixture->store = STEAL(world->disk);
    }
    world->unsynced.len = 0;
    world->upload_count = 0;
    world->worker_out_of_memory = 0;
    world->down = true;
    world->crashes++;
}

static bool dies_here(struct world *world)
{
    if (world_has_faults(world) && world_one_in(world, 30 * world->fault_odds))
        coordinator_crash(world);
    return world->down;
}

void coordinator_receive(struct world *world, struct agent *agent, const struct message *message)
{
    struct fixture *fixture = world->fixture;
    world->has_events = true;
    if (message->type != MESSAGE_HELLO)
        worker_events_message(&fixture->engine, agent->worker, message, fixture->now_ms);
    else if (worker_events_hello(&fixture->engine, &message->hello, fixture->now_ms))
        agent->is_accepted = true;
    else
        agent_die(world, agent);
}

static void receive_from(struct world *world, struct agent *agent)
{
    while (agent->to_coordinator.len > 0 && !world_one_in(world, 8)) {
        AUTO(message_free) struct message message = { 0 };
        size_t len = 0;
        agent_read_frame(&agent->to_coordinator, &len, &message);
        buf_add(&agent->delivered, agent->to_coordinator.data, len);
        coordinator_receive(world, agent, &message);
        buf_drop(&agent->to_coordinator, MIN(len, agent->to_coordinator.len));
    }
}

/* A pod's address may show only after its agent has said hello. */
static void see_running(struct world *world, struct worker *worker)
{
    worker_events_worker_running(&world->fixture->engine, worker, "handle", world->fixture->now_ms);
    if (world->nodes && world_one_in(world, 2))
        xstrset(&worker->address, "address");
}

static void observe(struct world *world)
{
    struct fixture *fixture = world->fixture;
    for (size_t i = fixture->engine.worker_count; i-- > 0;) {
        struct worker *worker = fixture->engine.workers[i];
        const struct agent *agent = world_agent(world, worker->row.id);
        if (worker->connected && (worker->address || !world->nodes))
            continue;
        world->has_events = true;
        bool lacked_memory = worker->row.id == world->worker_out_of_memory;
        struct worker_exit exit_info = { "has ended", .overran = lacked_memory,
                                         .out_of_memory = lacked_memory };
        if (agent)
            worker->room = agent->placed ? ROOM_HELD : world->shortage;
        worker->sharing.is_admitted = agent && agent->placed;
        worker->sharing.is_stuck = world->lacks_image;
        if (!agent)
            worker_events_worker_gone(&fixture->engine, worker, exit_info, fixture->now_ms);
        else if (!agent->placed || world->lacks_image || fixture->now_ms < agent->starts_ms)
            worker_events_worker_waiting(&fixture->engine, worker, "it is starting",
                                         !agent->placed || world->lacks_image);
        else
            see_running(world, worker);
    }
}

/* A new coordinator knows nothing of the quota until the platform has something to show. */
static void observe_quota(struct world *world)
{
    struct gpu_quota *quota = &world->fixture->engine.sharing.quota;
    if (world->quota.worker_gpus) {
        gpu_quota_free(quota);
        *quota = world->quota;
        world->quota = (struct gpu_quota){ 0 };
        world->has_events = true;
    } else if (!quota->worker_gpus) {
        *quota = (struct gpu_quota){ world->worker_gpus, .is_loading = true };
    }
}

static void send_to_agent(struct agent *agent, struct message message)
{
    if (agent && agent->is_accepted)
        message_encode(&message, &agent->from_coordinator);
}

static void assign(struct world *world, struct agent *agent, const struct action *action)
{
    const struct worker *worker = engine_worker(&world->fixture->engine, action->worker);
    const struct task *task =
        worker ? worker_events_task(&world->fixture->engine, worker, action->assign) : NULL;
    if (!task)
        return;
    check_assignment(world, task);
    struct assignment assignment = {
        .id = action->assign,
        .argv = { (char *[]){ "train", NULL }, 1 },
        .inputs = attempt_list_inputs(&world->fixture->engine, task),
        .rank = worker->rank,
    };
    world_log(world,
              "attempt %" PRId64 ".%" PRId64 " goes to worker %" PRId64 " with commit %" PRId64,
              assignment.id.task, assignment.id.number, action->worker, task->row.restored);
    send_to_agent(agent, (struct message){ MESSAGE_ASSIGN, .assign = assignment });
}

/* A worker that is cut off takes a while to kill, and may come back meanwhile. */
static void kill_agent(struct world *world, struct agent *agent)
{
    int64_t dies_ms = world->fixture->now_ms + world_pick(world, 10 * SECOND_MS);
    agent_disconnect(world, agent);
    agent->dies_ms = MIN(agent->dies_ms, dies_ms);
}

static void dispatch(struct world *world, const struct action *action)
{
    const struct worker *worker = engine_worker(&world->fixture->engine, action->worker);
    struct agent *agent = worker ? world_agent(world, action->worker) : NULL;
    switch (action->kind) {
    case ACTION_START_WORKER:
        if (worker)
            agent_start(world, &worker->row);
        break;
    case ACTION_KILL_WORKER:
        if (agent)
            kill_agent(world, agent);
        break;
    case ACTION_AVOID_WORKER:
    case ACTION_LIMIT_TIME:
        break;
    case ACTION_ASSIGN:
        assign(world, agent, action);
        break;
    case ACTION_CANCEL:
        send_to_agent(agent, (struct message){ MESSAGE_CANCEL, .cancel = action->cancel });
        break;
    case ACTION_ACK:
        send_to_agent(agent, (struct message){ MESSAGE_ACK, .ack = action->ack });
        break;
    case ACTION_RETIRE_WORKER:
        assert_true(!worker || worker->busy == 0);
        send_to_agent(agent, (struct message){ .type = MESSAGE_RETIRE });
        break;
    case ACTION_DISCARD:
        folders_discard(world, action->discard);
        break;
    }
}

static void decide(struct world *world)
{
    struct engine *engine = &world->fixture->engine;
    int64_t running = engine->run.counts[TASK_RUNNING];
    world->has_events = false;
    world->wake_ms = fixture_schedule(world->fixture);
    if (world->wake_ms == world->fixture->now_ms && finish_step_is_due(engine))
        world->wake_ms = fixture_schedule(world->fixture);
    finish_check_step(world);
    assert_true(world->wake_ms > world->fixture->now_ms);
    assert_true(engine->run.counts[TASK_RUNNING] <= MAX(running, engine_parallel(engine)));

    size_t actions = engine->actions.len;
    schedule_run(engine, world->fixture->now_ms);
    assert_int_equal(engine->actions.len, actions);
    check_engine(world);
}

static void save_and_act(struct world *world)
{
    struct engine *engine = &world->fixture->engine;
    for (size_t i = 0; i < engine->event_count; i++) {
        const struct event_record *event = &engine->events[i];
        world_log(world, "attempt %" PRId64 ".%" PRId64 " leaves it %s: %s", event->task,
                  event->attempt, task_state_name(event->state), event->text ? event->text : "");
    }
    if (engine->dirty)
        fixture_save(world->fixture);
    for (size_t i = 0; i < engine->actions.len && !dies_here(world); i++) {
        const struct action *action = &engine->actions.items[i];
        if (action->kind >= ACTION_ACK)
            PUSH(world->unsynced.items, world->unsynced.len, *action);
        else
            dispatch(world, action);
    }
    engine->actions.len = 0;
}

static void sync_and_act(struct world *world)
{
    folders_synced(world);
    for (size_t i = 0; i < world->unsynced.len && !dies_here(world); i++)
        dispatch(world, &world->unsynced.items[i]);
    world->unsynced.len = 0;
}

void coordinator_tick(struct world *world)
{
    struct fixture *fixture = world->fixture;
    if (world->down) {
        if (!world_one_in(world, 3))
            return;
        fixture_restart(fixture);
        world->down = false;
        world->has_events = true;
    }
    for (size_t i = 0; i < world->agent_count; i++)
        receive_from(world, world->agents[i]);
    folders_tick(world);
    observe(world);
    observe_quota(world);
    if (world->has_events || fixture->now_ms >= world->wake_ms)
        decide(world);

    bool syncs = !world->disk && !world_one_in(world, 3);
    if (dies_here(world) || (!syncs && fixture->engine.actions.len == 0))
        return;
    save_and_act(world);
    if (syncs && !world->down)
        sync_and_act(world);
}
