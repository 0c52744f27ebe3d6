#include "coordinator/exec_relay.h"

#include <inttypes.h>

#include "wire/exec_link.h"

/* Each takes two of the descriptors that are kept for clients. */
#define MAX_SESSIONS 16

#define JOIN_WITHIN_MS (30 * SECOND_MS)

/* An end that keeps to its window never gets near this, even with the longest command line. */
#define MAX_QUEUED_BYTES (WIRE_MAX_FRAME_BYTES + 2 * EXEC_WINDOW_BYTES)

struct exec_relay {
    const struct loaded_run *run;
    struct peer_set *agents;
    struct peer_set ends; /* a session's number is the id of its client's end */
};

/* The state of each peer. */
struct end {
    bool is_client;
    int64_t other; /* the id of the other end, or 0 until the session has been joined */

    /* For a client whose session has not failed; otherwise `worker` is 0. */
    int64_t worker;
    struct attempt_id attempt;
};

static struct peer *find_other(const struct peer *peer)
{
    return peer_set_find_id(peer->set, ((const struct end *)peer->state)->other);
}

/* The client closes its connection itself, once it has read what is still queued. */
static void fail_session(struct peer *client, enum error_kind kind, const char *why)
{
    struct end *end = client->state;
    struct peer *host = find_other(client);
    struct error err;
    if (!end->worker)
        return;
    end->worker = 0;
    error_record(&err, kind, "%s", why);
    peer_send_reply(client, &err);
    if (host)
        peer_close(host);
}

static void on_message(void *context, struct peer *peer, const struct message *message)
{
    (void)context;
    struct peer *other = find_other(peer);
    if (other && connection_queued_bytes(&other->connection) > MAX_QUEUED_BYTES)
        peer_close(peer);
    else if (other)
        peer_send(other, message);
}

/* A client that has been told the exit status reads no further, so it never sees this failure. */
static void on_close(void *context, struct peer *peer)
{
    (void)context;
    struct peer *other = find_other(peer);
    if (!other)
        return;
    struct end *other_end = other->state;
    other_end->other = 0;
    if (other_end->is_client)
        fail_session(other, ERR_SYSTEM, "the connection to its worker was lost");
    else
        peer_close(other);
}

static const struct peer_handler handler = {
    .on_message = on_message,
    .on_close = on_close,
    .state_size = sizeof(struct end),
};

struct exec_relay *exec_relay_new(const struct loaded_run *run, struct peer_set *agents)
{
    struct exec_relay *relay = xmalloc(sizeof(*relay));
    *relay = (struct exec_relay){
        .run = run,
        .agents = agents,
        .ends = { .loop = agents->loop, .handler = &handler, .context = relay },
    };
    return relay;
}

static size_t count_sessions(const struct exec_relay *relay)
{
    size_t count = 0;
    for (size_t i = 0; i < relay->ends.count; i++)
        count += ((const struct end *)relay->ends.peers[i]->state)->worker != 0;
    return count;
}

/* Completes the session from its task, and gives the agent to send it to. */
static int find_agent(const struct exec_relay *relay, struct exec_session *session,
                      struct peer **out, struct error *err)
{
    const struct engine *engine = &relay->run->engine;
    const struct task *task = relay->run->backend ? engine_task(engine, session->id.task) : NULL;
    if (!task || task->row.state != TASK_RUNNING)
        return error_set(err, ERR_TRANSIENT, "it is not running");
    int64_t ranks = MAX((int64_t)task->rank_count, 1);
    if (session->rank >= ranks && ranks == 1)
        return error_set(err, ERR_NOT_FOUND, "it runs on one node; leave out --rank");
    if (session->rank >= ranks)
        return error_set(err, ERR_NOT_FOUND, "its ranks go from 0 to %" PRId64, ranks - 1);
    if (task->ranks && task->ranks[session->rank].ended_ms)
        return error_set(err, ERR_CONFLICT, "rank %" PRId64 " has ended; --rank picks another",
                         session->rank);
    const struct worker *worker = engine_worker(engine, task->row.worker + session->rank);
    struct peer *agent = worker ? peer_set_find_worker(relay->agents, worker->row.id) : NULL;
    if (!agent)
        return error_set(err, ERR_TRANSIENT, "its worker is not connected");
    if (worker->host.cores == 0) /* The first release sends no host. */
        return error_set(err, ERR_CONFLICT,
                         "an earlier drover started its worker, which lacks `exec`; stop and "
                         "resume the run to replace that");
    if (count_sessions(relay) >= MAX_SESSIONS)
        return error_set(err, ERR_TRANSIENT, "the run already has %d such commands going",
                         MAX_SESSIONS);
    session->id = task_attempt(task);
    session->has_reported = task->row.reported;
    *out = agent;
    return 0;
}

void exec_relay_open(struct exec_relay *relay, struct peer *client, struct exec_session session)
{
    struct peer *agent;
    struct error err;
    if (find_agent(relay, &session, &agent, &err) < 0) {
        peer_send_reply(client, &err);
        return;
    }
    struct peer *moved = peer_move(client, &relay->ends);
    *(struct end *)moved->state =
        (struct end){ .is_client = true, .worker = agent->worker, .attempt = session.id };
    session.number = moved->id;
    peer_send(agent, &(struct message){ .type = MESSAGE_EXEC_SESSION, .exec_session = session });
}

/* Returns the client that waits for the session to be joined, or NULL. */
static struct peer *find_waiting(const struct exec_relay *relay, const struct exec_session *session)
{
    struct peer *client = peer_set_find_id(&relay->ends, session->number);
    const struct end *end = client ? client->state : NULL;
    return end && end->worker && !end->other && attempt_id_equal(end->attempt, session->id) ? client
                                                                                            : NULL;
}

void exec_relay_join(struct exec_relay *relay, struct peer *host,
                     const struct exec_session *session)
{
    struct peer *client = find_waiting(relay, session);
    if (!client) {
        peer_close(host);
        return;
    }
    struct peer *moved = peer_move(host, &relay->ends);
    ((struct end *)moved->state)->other = client->id;
    ((struct end *)client->state)->other = moved->id;
    peer_send_reply(client, NULL);
}

void exec_relay_refuse(struct exec_relay *relay, const struct exec_session *session)
{
    struct peer *client = find_waiting(relay, session);
    if (!client)
        return;
    switch (session->refusal) {
    case EXEC_NOT_STARTED:
        fail_session(client, ERR_TRANSIENT, "its command has not started yet");
        break;
    case EXEC_ENDED:
        fail_session(client, ERR_TRANSIENT, "its command has ended, and its files are being saved");
        break;
    case EXEC_NO_PROCESS:
        fail_session(client, ERR_SYSTEM, "its worker cannot start another process");
        break;
    case EXEC_ACCEPTED:
        break;
    }
}

/* A host that is alive ends its session itself, so this is for one that cannot. Returns when the
 * session next needs a check. */
static int64_t check_session(const struct exec_relay *relay, struct peer *client, int64_t now_ms)
{
    const struct end *end = client->state;
    const struct engine *engine = &relay->run->engine;
    const struct worker *worker = engine_worker(engine, end->worker);
    const struct task *task = engine_task(engine, end->attempt.task);
    bool is_going = task && task->row.state == TASK_RUNNING &&
                    attempt_id_equal(task_attempt(task), end->attempt);
    if (!is_going || !worker)
        fail_session(client, end->other ? ERR_CONFLICT : ERR_TRANSIENT, EXEC_ATTEMPT_ENDED);
    else if (end->other)
        return NEVER_MS;
    else if (now_ms >= client->opened_ms + JOIN_WITHIN_MS)
        fail_session(client, ERR_UNRESPONSIVE, "its worker does not answer");
    return end->worker ? client->opened_ms + JOIN_WITHIN_MS : NEVER_MS;
}

int64_t exec_relay_step(struct exec_relay *relay, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < relay->ends.count; i++) {
        struct peer *peer = relay->ends.peers[i];
        if (peer->is_closed || !((const struct end *)peer->state)->worker)
            continue;
        int64_t check_ms = check_session(relay, peer, now_ms);
        wake_ms = MIN(wake_ms, check_ms);
    }
    peer_set_flush(&relay->ends);
    return wake_ms;
}

void exec_relay_free(struct exec_relay *relay)
{
    if (relay)
        peer_set_free(&relay->ends);
    free(relay);
}
