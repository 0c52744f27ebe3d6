#include "agent.h"

#include <inttypes.h>

#include "engine/worker_events.h"
#include "command.h"

#define LONGEST_CHUNK 40

void agent_start(struct world *world, const struct worker_record *worker)
{
    if (world_agent(world, worker->id))
        return;
    for (size_t i = 0; i < world->job_count; i++)
        if (world->jobs[i]->worker == worker->id)
            world->jobs[i]->rank = NO_RANK;
    struct agent *agent = xmalloc(sizeof(*agent));
    *agent = (struct agent){
        .worker = worker->id,
        .slots = MAX(worker->slots, 1),
        .bad = worker->id == world->bad_worker,
        .starts_ms = world->rig->now_ms + world_pick(world, 2 * SECOND_MS),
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

static void say(struct agent *agent, struct message message)
{
    if (agent->connected)
        message_encode(&message, &agent->up);
}

static void say_hello(struct agent *agent)
{
    struct hello hello = { .worker = agent->worker };
    for (size_t i = 0; i < agent->held_count; i++) {
        struct job *job = agent->held[i];
        job->sent = job->released;
        job->notice_sent = job->ending_sent = false;
        PUSH(hello.held, hello.held_len, job->ending.id);
    }
    agent->connected = true;
    say(agent, (struct message){ MESSAGE_HELLO, .hello = hello });
    free(hello.held);
    if (agent->leaving)
        say(agent, (struct message){ .type = MESSAGE_LEAVING });
}

static size_t find_job(const struct agent *agent, struct attempt_id id)
{
    size_t index = 0;
    while (index < agent->held_count && !attempt_id_equal(agent->held[index]->ending.id, id))
        index++;
    return index;
}

/* Two attempts of one task would also share their folders. */
static void check_room(const struct agent *agent, int64_t task)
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
    if (find_job(agent, assign->id) < agent->held_count)
        return;
    check_room(agent, assign->id.task);
    struct job *job =
        attempt_result_new(world, agent->worker, assign->id,
                           inputs_folder(&assign->inputs, INPUT_CHECKPOINT_DIR).number);
    job->rank = assign->rank;
    PUSH(agent->held, agent->held_count, job);
    if (agent->leaving)
        job_stop(job, OUTCOME_CANCELLED, 0);
}

static void on_cancel(struct world *world, struct agent *agent, const struct cancellation *cancel)
{
    size_t index = find_job(agent, cancel->id);
    bool known = index < agent->held_count;
    if (!known)
        PUSH(agent->held, agent->held_count,
             attempt_result_new(world, agent->worker, cancel->id, 0));
    job_stop(agent->held[index], OUTCOME_CANCELLED, known ? cancel->grace_ms : 0);
}

static void on_ack(struct agent *agent, const struct ack *ack)
{
    size_t index = find_job(agent, ack->id);
    if (index == agent->held_count)
        return;
    struct job *job = agent->held[index];
    if (!job->ended)
        job->released = MAX(job->released, (size_t)ack->offsets[STREAM_STDOUT]);
    else if (ack->ended)
        agent->held[index] = agent->held[--agent->held_count];
}

static void take_orders(struct world *world, struct agent *agent)
{
    size_t at = 0;
    while (at < agent->down.len && !world_one_in(world, 5)) {
        AUTO(message_free) struct message message = { 0 };
        agent_read_frame(&agent->down, &at, &message);
        if (message.type == MESSAGE_ASSIGN)
            on_assign(world, agent, &message.assign);
        else if (message.type == MESSAGE_CANCEL)
            on_cancel(world, agent, &message.cancel);
        else if (message.type == MESSAGE_ACK)
            on_ack(agent, &message.ack);
        else
            agent->dies_ms = world->rig->now_ms;
    }
    buf_drop(&agent->down, at);
}

static void send_output(struct world *world, struct agent *agent, struct job *job, size_t end)
{
    while (job->sent < end) {
        size_t most = 1 + (size_t)world_pick(world, LONGEST_CHUNK);
        struct bytes data = { job->printed.data + job->sent, MIN(most, end - job->sent) };
        struct output output = { job->ending.id, STREAM_STDOUT, (int64_t)job->sent, data };
        say(agent, (struct message){ MESSAGE_OUTPUT, .output = output });
        job->sent += data.len;
    }
}

static void send_news(struct world *world, struct agent *agent, struct job *job)
{
    send_output(world, agent, job, job->notice_at);
    if (job->notice.commit && !job->notice_sent)
        say(agent, (struct message){ MESSAGE_COMMIT, .commit = job->notice });
    job->notice_sent = true;
    send_output(world, agent, job, job->printed.len);
    if (job->ended && !job->ending_sent)
        say(agent, (struct message){ MESSAGE_ENDING, .ending = job->ending });
    job->ending_sent = job->ended;
}

static bool find_room(const struct world *world, struct agent *agent)
{
    int64_t taken = 0;
    for (size_t i = 0; i < world->agent_count && !agent->placed; i++)
        taken += world->agents[i]->placed && !world->agents[i]->dead;
    agent->placed = taken < world->room;
    return agent->placed;
}

void agent_tick(struct world *world, struct agent *agent)
{
    int64_t now_ms = world->rig->now_ms;
    if (now_ms >= agent->dies_ms || (agent->leaving && agent->held_count == 0))
        agent_die(world, agent);
    if (agent->dead || !find_room(world, agent) || now_ms < agent->starts_ms ||
        now_ms < agent->silent_until_ms)
        return;
    if (!agent->connected && !world->down)
        say_hello(agent);
    take_orders(world, agent);
    for (size_t i = 0; i < agent->held_count; i++) {
        if (!agent->held[i]->ended)
            job_tick(world, agent->held[i], agent->bad);
        send_news(world, agent, agent->held[i]);
    }
    if (now_ms >= agent->heartbeat_ms) {
        agent->heartbeat_ms = now_ms + WIRE_HEARTBEAT_MS;
        say(agent, (struct message){ .type = MESSAGE_HEARTBEAT });
    }
}

void agent_interrupt(struct agent *agent)
{
    agent->leaving = true;
    say(agent, (struct message){ .type = MESSAGE_LEAVING });
    for (size_t i = 0; i < agent->held_count; i++)
        job_stop(agent->held[i], OUTCOME_INTERRUPTED, STOP_GRACE_MS);
}

void agent_die(struct world *world, struct agent *agent)
{
    if (agent->dead)
        return;
    world_note(world, "worker %" PRId64 " is dead", agent->worker);
    agent_hang_up(world, agent);
    agent->dead = true;
}

void agent_hang_up(struct world *world, struct agent *agent)
{
    if (agent->greeted)
        worker_events_disconnected(&world->rig->engine, agent->worker);
    agent->connected = agent->greeted = false;
    buf_free(&agent->up);
    buf_free(&agent->down);
}

void agent_free(struct agent *agent)
{
    buf_free(&agent->up);
    buf_free(&agent->down);
    buf_free(&agent->said);
    free(agent->held);
    free(agent);
}
