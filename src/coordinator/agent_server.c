#include "coordinator/agent_server.h"

#include <openssl/crypto.h>
#include <string.h>

#include "coordinator/artifacts/artifact_transfer.h"
#include "coordinator/dispatch.h"
#include "coordinator/replica_sync.h"
#include "engine/worker_events.h"

static void on_hello(struct peer *peer, struct hello hello)
{
    struct coordinator *coordinator = peer->coordinator;
    if (!hello.worker && coordinator->backend->makes_replicas) {
        hello.worker = replica_sync_identify(coordinator, hello.handle);
        if (!hello.worker) {
            peer_close(peer); /* It dials again, and by then the backend may have seen its pod. */
            return;
        }
    }
    struct peer *earlier = hello.worker ? peer_by_worker(coordinator, hello.worker) : NULL;
    if (earlier)
        peer_close(earlier);
    if (worker_events_hello(&coordinator->engine, &hello, coordinator_now_ms(coordinator))) {
        peer->worker = hello.worker;
        connection_queue(&peer->connection, &(struct message){ .type = MESSAGE_HEARTBEAT });
    } else {
        connection_queue(&peer->connection, &(struct message){ .type = MESSAGE_RETIRE });
        peer_close(peer);
    }
}

/* Takes as long wherever they differ. */
static bool is_token(const char *shown, const char *token)
{
    size_t len = strlen(token);
    return strlen(shown) == len && CRYPTO_memcmp(shown, token, len) == 0;
}

/* Only a hello or a transfer can open a connection. */
static bool is_from_this_run(const struct coordinator *coordinator, const struct message *first)
{
    const char *token = coordinator->backend->token;
    return (first->type == MESSAGE_HELLO && is_token(first->hello.token, token)) ||
           (first->type == MESSAGE_TRANSFER && is_token(first->transfer.token, token));
}

static void on_message(struct peer *peer, const struct message *message)
{
    struct coordinator *coordinator = peer->coordinator;
    if (peer->worker) {
        worker_events_message(&coordinator->engine, peer->worker, message,
                              coordinator_now_ms(coordinator));
        if (message->type == MESSAGE_HEARTBEAT)
            connection_queue(&peer->connection, message);
    } else if (!is_from_this_run(coordinator, message)) {
        struct error err;
        error_record(&err, ERR_DENIED, "the agent lacks this run's token");
        peer_send_reply(peer, &err);
        peer_close(peer);
    } else if (message->type == MESSAGE_HELLO) {
        on_hello(peer, message->hello);
    } else {
        artifact_transfer_serve(peer, &message->transfer);
    }
}

static void on_close(struct peer *peer)
{
    if (!peer->worker)
        return;
    worker_events_disconnected(&peer->coordinator->engine, peer->worker);
    dispatch_observe_soon(peer->coordinator);
}

const struct peer_handler agent_handler = { on_message, on_close, .is_public = true };
