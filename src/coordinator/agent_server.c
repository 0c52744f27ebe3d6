#include "coordinator/agent_server.h"

#include <openssl/crypto.h>
#include <string.h>

#include "base/socket.h"
#include "coordinator/listener.h"
#include "coordinator/replica_sync.h"
#include "engine/worker_events.h"
#include "platform/fd_budget.h"

struct agent_server {
    struct peer_set *agents;
    struct loaded_run *run;
    struct dispatcher *dispatcher;
    struct artifact_transfers *transfers;
    struct exec_relay *exec_relay;
    struct listener *listener;
};

static void on_hello(struct agent_server *server, struct peer *peer, struct hello hello)
{
    struct loaded_run *run = server->run;
    if (!hello.worker && run->backend->makes_replicas) {
        hello.worker = replica_sync_identify(run, server->dispatcher, hello.handle);
        if (!hello.worker) {
            peer_close(peer); /* It dials again, and by then the backend may have seen its pod. */
            return;
        }
    }
    if (run->backend->ops->admit && !run->backend->ops->admit(run->backend, hello.worker)) {
        peer_close(peer);
        dispatcher_observe_soon(server->dispatcher);
        return;
    }
    struct peer *earlier = hello.worker ? peer_set_find_worker(server->agents, hello.worker) : NULL;
    if (earlier)
        peer_close(earlier);
    if (worker_events_hello(&run->engine, &hello, event_loop_now_ms(server->agents->loop))) {
        peer->worker = hello.worker;
        peer_send(peer, &(struct message){ .type = MESSAGE_HEARTBEAT });
    } else {
        peer_send(peer, &(struct message){ .type = MESSAGE_RETIRE });
        peer_close(peer);
    }
}

/* The time that this takes does not reveal where the two differ. */
static bool tokens_equal(const char *given, const char *token)
{
    size_t len = strlen(token);
    return strlen(given) == len && CRYPTO_memcmp(given, token, len) == 0;
}

/* Only a hello, a transfer or an exec session can open a connection. */
static bool has_token(const struct message *first, const char *token)
{
    return (first->type == MESSAGE_HELLO && tokens_equal(first->hello.token, token)) ||
           (first->type == MESSAGE_TRANSFER && tokens_equal(first->transfer.token, token)) ||
           (first->type == MESSAGE_EXEC_SESSION && tokens_equal(first->exec_session.token, token));
}

static void on_message(void *context, struct peer *peer, const struct message *message)
{
    struct agent_server *server = context;
    if (peer->worker) {
        worker_events_message(&server->run->engine, peer->worker, message,
                              event_loop_now_ms(server->agents->loop));
        if (message->type == MESSAGE_HEARTBEAT)
            peer_send(peer, message);
        else if (message->type == MESSAGE_EXEC_SESSION)
            exec_relay_refuse(server->exec_relay, &message->exec_session);
    } else if (!has_token(message, server->run->backend->token)) {
        struct error err;
        error_record(&err, ERR_DENIED, "the agent lacks this run's token");
        peer_send_reply(peer, &err);
        peer_close(peer);
    } else if (message->type == MESSAGE_HELLO) {
        on_hello(server, peer, message->hello);
    } else if (message->type == MESSAGE_EXEC_SESSION) {
        exec_relay_join(server->exec_relay, peer, &message->exec_session);
    } else {
        artifact_transfers_serve(server->transfers, peer, &message->transfer);
    }
}

static void on_close(void *context, struct peer *peer)
{
    struct agent_server *server = context;
    if (!peer->worker)
        return;
    worker_events_disconnected(&server->run->engine, peer->worker);
    dispatcher_observe_soon(server->dispatcher);
}

/* A connection that has yet to say hello may turn out to be a transfer. */
static bool has_room_for(const struct agent_server *server, size_t connections)
{
    int64_t needed = (int64_t)(artifact_transfers_count(server->transfers) + connections) *
                     FD_BUDGET_PER_TRANSFER;
    for (size_t i = 0; i < server->agents->count; i++) {
        const struct peer *peer = server->agents->peers[i];
        if (!peer->is_closed)
            needed += peer->worker ? 1 : FD_BUDGET_PER_TRANSFER;
    }
    return needed <= MAX(fd_budget_for_agents(), FD_BUDGET_PER_TRANSFER);
}

static bool has_room(void *context)
{
    const struct agent_server *server = context;
    return !peer_set_is_crowded(server->agents) && has_room_for(server, 1);
}

/* A busy runner must not hold the last room for ever, while new connections wait for it. */
static bool may_keep(void *context)
{
    const struct agent_server *server = context;
    return server->listener && has_room_for(server, 2);
}

static const struct peer_handler handler = { on_message, on_close, may_keep, .is_public = true };

static void on_exhausted(void *context, const struct error *cause)
{
    struct agent_server *server = context;
    engine_halt(&server->run->engine, RUN_STOPPED, cause->message, STOP_GRACE_MS);
}

struct agent_server *agent_server_new(struct peer_set *agents, struct loaded_run *run,
                                      struct dispatcher *dispatcher,
                                      struct artifact_transfers *transfers,
                                      struct exec_relay *exec_relay)
{
    struct agent_server *server = xmalloc(sizeof(*server));
    *server = (struct agent_server){ agents, run, dispatcher, .transfers = transfers,
                                     .exec_relay = exec_relay };
    agents->handler = &handler;
    agents->context = server;
    return server;
}

int agent_server_listen(struct agent_server *server, struct error *err)
{
    const struct backend *backend = server->run->backend;
    if (!socket_is_unix(backend->address) && !server->agents->tls &&
        tls_server_new(backend->tls_key, &server->agents->tls, err) < 0)
        return -1;
    struct listener_config config = { backend->address, server->agents, has_room, on_exhausted };
    return listener_new(config, &server->listener, err);
}

void agent_server_disconnect_all(struct agent_server *server)
{
    for (size_t i = 0; i < server->agents->count; i++)
        peer_close(server->agents->peers[i]);
}

void agent_server_stop(struct agent_server *server)
{
    agent_server_disconnect_all(server);
    listener_free(STEAL(server->listener));
}

void agent_server_free(struct agent_server *server)
{
    if (server)
        tls_server_free(STEAL(server->agents->tls));
    free(server);
}
