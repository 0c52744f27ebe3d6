#include "coordinator/dispatch.h"

#include "coordinator/artifacts/artifact_transfer.h"
#include "coordinator/assignment.h"
#include "coordinator/peer.h"
#include "engine/gang/gang.h"
#include "engine/worker_events.h"

#define LONGEST_OBSERVE_PAUSE_MS 250

/* More than the kernel lets a program be given. */
#define MAX_ASSIGNMENT_BYTES (WIRE_MAX_FRAME_BYTES / 2)

static int send_assignment(struct peer *peer, const struct task *task, const struct worker *worker,
                           struct error *err)
{
    AUTO(assignment_free) struct assignment_info assignment_info = { 0 };
    if (assignment_build(peer->coordinator, task, worker, &assignment_info, err) < 0)
        return -1;
    struct message message = { .type = MESSAGE_ASSIGN, .assign = assignment_info.assignment };
    if (connection_queue_within(&peer->connection, &message, MAX_ASSIGNMENT_BYTES))
        return 0;
    return error_set(err, ERR_INVALID, "its arguments and variables are too long");
}

static void assign(struct coordinator *coordinator, struct peer *peer, const struct worker *worker,
                   struct attempt_id id)
{
    const struct task *task = worker_events_task(&coordinator->engine, worker, id);
    struct error err;
    if (!task || send_assignment(peer, task, worker, &err) == 0)
        return;
    struct message broken = { .type = MESSAGE_ENDING,
                              .ending = { id, OUTCOME_BROKEN, .detail = err.message } };
    worker_events_message(&coordinator->engine, peer->worker, &broken,
                          coordinator_now_ms(coordinator));
}

static bool lacks_address(const struct engine *engine, const struct worker *worker)
{
    return gang_includes(engine, worker) && !worker->address;
}

static void locate(struct coordinator *coordinator, struct worker *worker, const char *address)
{
    struct backend *backend = coordinator->backend;
    worker->address = xstrdup(address);
    if (worker->rank > 0 || worker->row.port)
        return;
    worker->row.port = backend->ops->choose_port(backend);
    engine_set_worker_state(&coordinator->engine, worker, worker->row.state);
}

static void observe(struct coordinator *coordinator, struct worker *worker)
{
    struct engine *engine = &coordinator->engine;
    int64_t now_ms = coordinator_now_ms(coordinator);
    struct seen seen = coordinator->backend->ops->observe(coordinator->backend, worker->row.id);
    switch (seen.state) {
    case SEEN_STARTING:
    case SEEN_WAITING:
        /* A short task can be over before its pod is seen to run. */
        if (worker->row.state == WORKER_STARTING)
            worker_events_worker_waiting(engine, worker, seen.text, seen.state == SEEN_WAITING);
        break;
    case SEEN_RUNNING:
        worker_events_worker_running(engine, worker, seen.text, now_ms);
        if (seen.address && lacks_address(engine, worker))
            locate(coordinator, worker, seen.address);
        break;
    case SEEN_GONE:
        worker_events_worker_gone(engine, worker,
                                  (struct worker_exit){ seen.text, seen.node, seen.disrupted,
                                                        seen.overran, seen.out_of_memory },
                                  now_ms);
        break;
    }
}

static void send_to(struct peer *peer, const struct message *message)
{
    if (peer)
        connection_queue(&peer->connection, message);
}

void dispatch_action(struct coordinator *coordinator, const struct action *action)
{
    struct backend *backend = coordinator->backend;
    struct worker *worker = engine_worker(&coordinator->engine, action->worker);
    struct peer *peer = worker ? peer_by_worker(coordinator, action->worker) : NULL;
    if (!worker && action->kind != ACTION_DISCARD)
        return;
    switch (action->kind) {
    case ACTION_START_WORKER:
        backend->ops->start(backend, &worker->row);
        dispatch_observe_soon(coordinator);
        break;
    case ACTION_KILL_WORKER:
        if (peer)
            peer_close(peer);
        backend->ops->kill(backend, action->worker);
        dispatch_observe_soon(coordinator);
        break;
    case ACTION_AVOID_WORKER:
        backend->ops->avoid(backend, action->worker);
        break;
    case ACTION_ASSIGN:
        if (peer)
            assign(coordinator, peer, worker, action->assign);
        break;
    case ACTION_CANCEL:
        send_to(peer, &(struct message){ .type = MESSAGE_CANCEL, .cancel = action->cancel });
        break;
    case ACTION_ACK:
        send_to(peer, &(struct message){ .type = MESSAGE_ACK, .ack = action->ack });
        break;
    case ACTION_RETIRE_WORKER:
        send_to(peer, &(struct message){ .type = MESSAGE_RETIRE });
        break;
    case ACTION_DISCARD:
        artifact_transfer_discard(coordinator, action->discard);
        break;
    }
}

void dispatch_observe_soon(struct coordinator *coordinator)
{
    coordinator->observe_at_ms = 0;
    coordinator->observe_pause_ms = 1;
}

int64_t dispatch_observe(struct coordinator *coordinator, int64_t now_ms)
{
    struct engine *engine = &coordinator->engine;
    if (now_ms < coordinator->observe_at_ms)
        return coordinator->observe_at_ms;
    coordinator->observe_at_ms = NEVER_MS;
    for (size_t i = 0; i < engine->worker_count;) {
        size_t count = engine->worker_count;
        if (!engine->workers[i]->connected || lacks_address(engine, engine->workers[i])) {
            coordinator->observe_at_ms = now_ms + coordinator->observe_pause_ms;
            observe(coordinator, engine->workers[i]);
        }
        i += engine->worker_count == count;
    }
    coordinator->observe_pause_ms =
        MIN(2 * coordinator->observe_pause_ms, LONGEST_OBSERVE_PAUSE_MS);
    return coordinator->observe_at_ms;
}
