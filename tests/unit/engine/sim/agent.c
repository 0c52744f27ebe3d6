#include "agent.h"

#include <inttypes.h>

#include "command.h"
#include "engine/worker_events.h"

#define LONGEST_CHUNK 40

void agent_start(struct world *world, const struct worker_record *worker)
{
    if (world_agent(world, worker->id))
        return;
    for (size_t i = 0; i < world->command_count; i++)
        if (world->commands[i]->worker == worker->id)
            world->commands[i]->rank = NO_RANK;
    struct agent *agent = xmalloc(sizeof(*agent));
    *agent = (struct agent){
        .worker = worker->id,
        .slots = MAX(worker->slots, 1),
        .for_prepare = worker->for_prepare,
        .bad = worker->id == world->bad_worker,
        .starts_ms = world->fixture->now_ms + world_pick(world, 2 * SECOND_MS),
        .dies_ms = NEVER_MS,
    };
    PUSH(world->agents, world->agent_count, agent);
}

void agent_read_frame(const struct buf *frames, size_t *at, struct message *message)
{
    struct bytes frame = { .data = frames->data + *at };
    assert_ok(message_frame_size(frame.data, &frame.len, &err));
    assert_ok(message_decode(frame, message, &err));
    *at += frame.len;
}

static void send_message(struct agent *agent, struct message message)
{
    if (agent->connected)
        message_encode(&message, &agent->to_coordinator);
}

static void send_hello(struct agent *agent)
{
    struct hello hello = { .worker = agent->worker };
    for (size_t i = 0; i < agent->held_count; i++) {
        struct command *command = agent->held[i];
        command->sent = command->released;
        command->notice_sent = command->ending_sent = false;
        PUSH(hello.held, hello.held_len, command->ending.id);
    }
    agent->connected = true;
    send_message(agent, (struct message){ MESSAGE_HELLO, .hello = hello });
    free(hello.held);
    if (agent->leaving)
        send_message(agent, (struct message){ .type = MESSAGE_LEAVING });
}

static size_t find_command(const struct agent *agent, struct attempt_id id)
{
    size_t index = 0;
    while (index < agent->held_count && !attempt_id_equal(agent->held[index]->ending.id, id))
        index++;
    return index;
}

/* Two attempts of one task would also share their folders. */
static void check_free_slot(const struct agent *agent, int64_t task)
{
    int64_t running = 0;
    for (size_t i = 0; i < agent->held_count; i++) {
        running += !agent->held[i]->ended;
        assert_true(agent->held[i]->ended || agent->held[i]->ending.id.task != task);
    }
    assert_true(running < agent->slots);
}

static void on_assign(struct world *world, struct agent *agent, const struct assignment *assign)
{
    if (find_command(agent, assign->id) < agent->held_count)
        return;
    check_free_slot(agent, assign->id.task);
    struct command *command =
        command_new(world, agent->worker, assign->id,
                    inputs_folder(&assign->inputs, INPUT_CHECKPOINT_DIR).number);
    command->rank = assign->rank;
    PUSH(agent->held, agent->held_count, command);
    if (agent->leaving)
        command_stop(command, OUTCOME_CANCELLED, 0);
}

static void on_cancel(struct world *world, struct agent *agent, const struct cancellation *cancel)
{
    size_t index = find_command(agent, cancel->id);
    bool known = index < agent->held_count;
    if (!known)
        PUSH(agent->held, agent->held_count, command_new(world, agent->worker, cancel->id, 0));
    struct command *command = agent->held[index];
    command->owes_output |= world->fixture->stopper && command->rank == 0 && !command->exited;
    command_stop(command, OUTCOME_CANCELLED, known ? cancel->grace_ms : 0);
}

static void on_ack(struct agent *agent, const struct ack *ack)
{
    size_t index = find_command(agent, ack->id);
    if (index == agent->held_count)
        return;
    struct command *command = agent->held[index];
    if (!command->ended)
        command->released = MAX(command->released, (size_t)ack->offsets[STREAM_STDOUT]);
    else if (ack->ended)
        agent->held[index] = agent->held[--agent->held_count];
}

static void receive_messages(struct world *world, struct agent *agent)
{
    size_t at = 0;
    while (at < agent->from_coordinator.len && !world_one_in(world, 5)) {
        AUTO(message_free) struct message message = { 0 };
        agent_read_frame(&agent->from_coordinator, &at, &message);
        if (message.type == MESSAGE_ASSIGN)
            on_assign(world, agent, &message.assign);
        else if (message.type == MESSAGE_CANCEL)
            on_cancel(world, agent, &message.cancel);
        else if (message.type == MESSAGE_ACK)
            on_ack(agent, &message.ack);
        else
            agent->dies_ms = world->fixture->now_ms;
    }
    buf_drop(&agent->from_coordinator, at);
}

static void send_output(struct world *world, struct agent *agent, struct command *command,
                        size_t end)
{
    while (command->sent < end) {
        size_t most = 1 + (size_t)world_pick(world, LONGEST_CHUNK);
        const struct print_time *time = command->print_times;
        while (time->end <= command->sent)
            time++;
        struct bytes data = { command->printed.data + command->sent,
                              MIN(most, MIN(end, time->end) - command->sent) };
        struct output output = { command->ending.id, STREAM_STDOUT, (int64_t)command->sent, data,
                                 time->at_ms };
        send_message(agent, (struct message){ MESSAGE_OUTPUT, .output = output });
        command->sent += data.len;
    }
}

static void send_updates(struct world *world, struct agent *agent, struct command *command)
{
    send_output(world, agent, command, command->notice_at);
    if (command->notice.commit && !command->notice_sent)
        send_message(agent, (struct message){ MESSAGE_COMMIT, .commit = command->notice });
    command->notice_sent = true;
    send_output(world, agent, command, command->printed.len);
    if (command->ended && !command->ending_sent)
        send_message(agent, (struct message){ MESSAGE_ENDING, .ending = command->ending });
    command->ending_sent = command->ended;
}

static bool find_capacity(const struct world *world, struct agent *agent)
{
    int64_t taken = 0;
    for (size_t i = 0; i < world->agent_count && !agent->placed; i++)
        taken += world->agents[i]->placed && !world->agents[i]->dead;
    agent->placed |= taken < world->capacity;
    return agent->placed;
}

void agent_tick(struct world *world, struct agent *agent)
{
    int64_t now_ms = world->fixture->now_ms;
    if (now_ms >= agent->dies_ms || (agent->leaving && agent->held_count == 0))
        agent_die(world, agent);
    if (agent->dead || !find_capacity(world, agent) || world->lacks_image ||
        now_ms < agent->starts_ms || now_ms < agent->silent_until_ms)
        return;
    if (!agent->connected && !world->down)
        send_hello(agent);
    receive_messages(world, agent);
    for (size_t i = 0; i < agent->held_count; i++) {
        if (!agent->held[i]->ended)
            command_tick(world, agent->held[i], agent->bad);
        send_updates(world, agent, agent->held[i]);
    }
    if (now_ms >= agent->heartbeat_ms) {
        agent->heartbeat_ms = now_ms + WIRE_HEARTBEAT_MS;
        send_message(agent, (struct message){ .type = MESSAGE_HEARTBEAT });
    }
}

void agent_interrupt(struct agent *agent)
{
    agent->leaving = true;
    send_message(agent, (struct message){ .type = MESSAGE_LEAVING });
    for (size_t i = 0; i < agent->held_count; i++)
        command_stop(agent->held[i], OUTCOME_INTERRUPTED, STOP_GRACE_MS);
}

void agent_die(struct world *world, struct agent *agent)
{
    if (agent->dead)
        return;
    world_log(world, "worker %" PRId64 " is dead", agent->worker);
    agent_disconnect(world, agent);
    agent->dead = true;
}

void agent_disconnect(struct world *world, struct agent *agent)
{
    if (agent->is_accepted)
        worker_events_disconnected(&world->fixture->engine, agent->worker);
    agent->connected = agent->is_accepted = false;
    buf_free(&agent->to_coordinator);
    buf_free(&agent->from_coordinator);
}

void agent_free(struct agent *agent)
{
    buf_free(&agent->to_coordinator);
    buf_free(&agent->from_coordinator);
    buf_free(&agent->delivered);
    free(agent->held);
    free(agent);
}
