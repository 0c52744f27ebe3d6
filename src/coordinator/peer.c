#include "coordinator/peer.h"

#include <unistd.h>

#include "base/fs.h"

/* Room for a hello that lists WIRE_MAX_HELD attempts. */
#define STRANGER_BYTES ((size_t)(128 * KIB))
#define STRANGER_MS (30 * SECOND_MS)

static bool is_stranger(const struct peer *peer)
{
    return peer->handler->is_public && !peer->worker;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct peer *peer = argument;
    if (!connection_read(&peer->connection)) {
        peer_close(peer);
        return;
    }
    while (!peer->closed) {
        struct error err;
        struct message message;
        int found = connection_next(&peer->connection, &message, &err);
        if (found < 0) {
            peer_send_reply(peer, &err);
            peer_close(peer);
        }
        if (found == 0 && is_stranger(peer) &&
            connection_unread_bytes(&peer->connection) > STRANGER_BYTES)
            peer_close(peer);
        if (found <= 0)
            return;
        peer->handler->on_message(peer, &message);
        message_free(&message);
    }
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    connection_flush(&((struct peer *)argument)->connection);
}

struct peer *peer_new(struct coordinator *coordinator, const struct peer_handler *handler, int fd)
{
    struct peer *peer = xmalloc(sizeof(*peer));
    *peer = (struct peer){
        .coordinator = coordinator,
        .handler = handler,
        .id = ++coordinator->last_peer,
        .connection = connection_of(fd),
        .opened_ms = coordinator_now_ms(coordinator),
        .readable = event_new(coordinator->events, fd, EV_READ | EV_PERSIST, on_readable, peer),
        .writable = event_new(coordinator->events, fd, EV_WRITE, on_writable, peer),
    };
    event_add(peer->readable, NULL);
    PUSH(coordinator->peers, coordinator->peer_count, peer);
    return peer;
}

struct peer *peer_by_id(const struct coordinator *coordinator, int64_t id)
{
    for (size_t i = 0; i < coordinator->peer_count; i++)
        if (coordinator->peers[i]->id == id && !coordinator->peers[i]->closed)
            return coordinator->peers[i];
    return NULL;
}

struct peer *peer_by_worker(const struct coordinator *coordinator, int64_t worker)
{
    for (size_t i = 0; i < coordinator->peer_count; i++)
        if (coordinator->peers[i]->worker == worker && !coordinator->peers[i]->closed)
            return coordinator->peers[i];
    return NULL;
}

void peer_send_reply(struct peer *peer, const struct error *failure)
{
    struct message verdict = message_reply(failure);
    connection_queue(&peer->connection, &verdict);
}

struct connection peer_detach(struct peer *peer)
{
    connection_flush(&peer->connection);
    event_del(peer->readable);
    event_del(peer->writable);
    peer->closed = true;
    return connection_hand_over(&peer->connection);
}

void peer_close(struct peer *peer)
{
    if (peer->closed)
        return;
    peer->handler->on_close(peer);
    if (peer->closed)
        return;
    struct connection connection = peer_detach(peer);
    connection_close(&connection);
}

void peers_flush(struct coordinator *coordinator)
{
    int64_t now_ms = coordinator_now_ms(coordinator);
    for (size_t i = coordinator->peer_count; i-- > 0;) {
        struct peer *peer = coordinator->peers[i];
        if (is_stranger(peer) && now_ms - peer->opened_ms > STRANGER_MS)
            peer_close(peer);
        if (peer->closed) {
            coordinator->peers[i] = coordinator->peers[--coordinator->peer_count];
            event_free(peer->readable);
            event_free(peer->writable);
            connection_close(&peer->connection);
            free(peer);
            continue;
        }
        connection_flush(&peer->connection);
        if (connection_queued_bytes(&peer->connection) > 0)
            event_add(peer->writable, NULL);
    }
}
