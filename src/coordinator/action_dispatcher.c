#include "coordinator/action_dispatcher.h"

#include "coordinator/assignment.h"
#include "engine/gang/gang.h"
#include "engine/worker_events.h"

#define LONGEST_OBSERVE_PAUSE_MS 250

/* This is more than the kernel accepts as a program's arguments and variables. */
#define MAX_ASSIGNMENT_BYTES (WIRE_MAX_FRAME_BYTES / 2)

struct dispatcher {
    struct event_loop *loop;
    struct loaded_run *run;
    struct peer_set *agents;
    struct artifact_store *artifacts;
    int64_t observe_at_ms;
    int64_t observe_pause_ms;
};

struct dispatcher *dispatcher_new(struct event_loop *loop, struct loaded_run *run,
                                  struct peer_set *agents, struct artifact_store *artifacts)
{
    struct dispatcher *dispatcher = xmalloc(sizeof(*dispatcher));
    *dispatcher = (struct dispatcher){ loop, run, agents, .artifacts = artifacts };
    return dispatcher;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    free(dispatcher);
}

static int send_assignment(const struct loaded_run *run, struct peer *peer, const struct task *task,
                           const struct worker *worker, struct error *err)
{
    AUTO(owned_assignment_free) struct owned_assignment owned = { 0 };
    if (owned_assignment_build(run, task, worker, &owned, err) < 0)
        return -1;
    struct message message = { .type = MESSAGE_ASSIGN, .assign = owned.assignment };
    if (connection_queue_within(&peer->connection, &message, MAX_ASSIGNMENT_BYTES))
        return 0;
    return error_set(err, ERR_INVALID, "its arguments and variables are too long");
}

static void assign(struct dispatcher *dispatcher, struct peer *peer, const struct worker *worker,
                   struct attempt_id id)
{
    struct loaded_run *run = dispatcher->run;
    const struct task *task = worker_events_task(&run->engine, worker, id);
    struct error err;
    if (!task || send_assignment(run, peer, task, worker, &err) == 0)
        return;
    struct message broken = { .type = MESSAGE_ENDING,
                              .ending = { id, OUTCOME_BROKEN, .detail = err.message } };
    worker_events_message(&run->engine, peer->worker, &broken, event_loop_now_ms(dispatcher->loop));
}

static bool lacks_address(const struct engine *engine, const struct worker *worker)
{
    return gang_includes(engine, worker) && !worker->address;
}

static void record_address(struct loaded_run *run, struct worker *worker, const char *address)
{
    struct backend *backend = run->backend;
    worker->address = xstrdup(address);
    if (worker->rank > 0 || worker->row.port)
        return;
    worker->row.port = backend->ops->choose_port(backend);
    engine_set_worker_state(&run->engine, worker, worker->row.state);
}

static void observe(struct loaded_run *run, struct worker *worker, int64_t now_ms)
{
    struct engine *engine = &run->engine;
    struct worker_observation observed = run->backend->ops->observe(run->backend, worker->row.id);
    switch (observed.state) {
    case OBSERVED_STARTING:
    case OBSERVED_WAITING:
        worker->sharing.is_admitted = observed.is_admitted;
        worker->sharing.is_stuck = observed.is_stuck;
        worker->room = observed.room;
        /* A short task can be over before its pod is seen to run. */
        if (worker->row.state == WORKER_STARTING)
            worker_events_worker_waiting(engine, worker, observed.text,
                                         observed.state == OBSERVED_WAITING);
        break;
    case OBSERVED_RUNNING:
        worker_events_worker_running(engine, worker, observed.text, now_ms);
        if (observed.address && lacks_address(engine, worker))
            record_address(run, worker, observed.address);
        break;
    case OBSERVED_GONE:
        worker_events_worker_gone(engine, worker,
                                  (struct worker_exit){ observed.text, observed.node,
                                                        observed.disrupted, observed.overran,
                                                        observed.out_of_memory },
                                  now_ms);
        break;
    }
}

static void send_to(struct peer *peer, const struct message *message)
{
    if (peer)
        peer_send(peer, message);
}

void dispatcher_act(struct dispatcher *dispatcher, const struct action *action)
{
    struct loaded_run *run = dispatcher->run;
    struct backend *backend = run->backend;
    struct worker *worker = engine_worker(&run->engine, action->worker);
    struct peer *peer = worker ? peer_set_find_worker(dispatcher->agents, action->worker) : NULL;
    if (!worker && action->kind != ACTION_DISCARD)
        return;
    switch (action->kind) {
    case ACTION_START_WORKER:
        backend->ops->start(backend, &worker->row);
        dispatcher_observe_soon(dispatcher);
        break;
    case ACTION_KILL_WORKER:
        if (peer)
            peer_close(peer);
        backend->ops->kill(backend, action->worker);
        dispatcher_observe_soon(dispatcher);
        break;
    case ACTION_AVOID_WORKER:
        backend->ops->avoid(backend, action->worker);
        break;
    case ACTION_ASSIGN:
        if (peer)
            assign(dispatcher, peer, worker, action->assign);
        break;
    case ACTION_CANCEL:
        send_to(peer, &(struct message){ .type = MESSAGE_CANCEL, .cancel = action->cancel });
        break;
    case ACTION_LIMIT_TIME:
        send_to(peer,
                &(struct message){ .type = MESSAGE_TIME_LIMIT, .time_limit = action->time_limit });
        break;
    case ACTION_ACK:
        send_to(peer, &(struct message){ .type = MESSAGE_ACK, .ack = action->ack });
        break;
    case ACTION_RETIRE_WORKER:
        send_to(peer, &(struct message){ .type = MESSAGE_RETIRE });
        break;
    case ACTION_DISCARD:
        artifact_store_discard(dispatcher->artifacts, action->discard);
        break;
    }
}

void dispatcher_observe_soon(struct dispatcher *dispatcher)
{
    dispatcher->observe_at_ms = 0;
    dispatcher->observe_pause_ms = 1;
}

void dispatcher_observe(struct dispatcher *dispatcher, int64_t now_ms)
{
    struct engine *engine = &dispatcher->run->engine;
    if (now_ms < dispatcher->observe_at_ms)
        return;
    dispatcher->observe_at_ms = NEVER_MS;
    for (size_t i = 0; i < engine->worker_count;) {
        size_t count = engine->worker_count;
        if (!engine->workers[i]->connected || lacks_address(engine, engine->workers[i])) {
            dispatcher->observe_at_ms = now_ms + dispatcher->observe_pause_ms;
            observe(dispatcher->run, engine->workers[i], event_loop_now_ms(dispatcher->loop));
        }
        i += engine->worker_count == count;
    }
    dispatcher->observe_pause_ms = MIN(2 * dispatcher->observe_pause_ms, LONGEST_OBSERVE_PAUSE_MS);
}

int64_t dispatcher_wake_ms(const struct dispatcher *dispatcher)
{
    return dispatcher->observe_at_ms;
}
