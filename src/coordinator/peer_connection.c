#include "coordinator/peer_connection.h"

#include "wire/kept_connection.h"

/* Room for a hello that lists WIRE_MAX_HELD attempts. */
#define UNIDENTIFIED_BYTES ((size_t)(128 * KIB))
#define UNIDENTIFIED_MS (30 * SECOND_MS)

/* This bounds the memory that strangers can take, and the handshakes in one turn of the loop. */
#define MAX_UNIDENTIFIED 128
#define UNIDENTIFIED_WHEN_CROWDED_MS (2 * SECOND_MS)

/* Idle connections leave room for new ones, and outlast the time in which agents use them again. */
#define MAX_KEPT (MAX_UNIDENTIFIED / 2)
#define KEPT_MS (2 * KEPT_CONNECTION_MS)

static bool is_unidentified(const struct peer *peer)
{
    return peer->set->handler->is_public && !peer->worker;
}

static size_t buffered_bytes(const struct peer *peer)
{
    return connection_unread_bytes(&peer->connection) + connection_queued_bytes(&peer->connection);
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
    while (!peer->is_closed) {
        struct error err;
        struct message message;
        int found = connection_next(&peer->connection, &message, &err);
        if (found < 0) {
            peer_send_reply(peer, &err);
            peer_close(peer);
        }
        if (found == 0 && is_unidentified(peer) && buffered_bytes(peer) > UNIDENTIFIED_BYTES)
            peer_close(peer);
        if (found <= 0)
            return;
        peer->set->handler->on_message(peer->set->context, peer, &message);
        message_free(&message);
    }
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    connection_flush(&((struct peer *)argument)->connection);
}

static size_t count_unidentified(const struct peer_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += is_unidentified(set->peers[i]) && !set->peers[i]->is_closed;
    return count;
}

static struct peer *add_peer(struct peer_set *set, struct connection connection)
{
    int fd = connection_pollfd(&connection).fd;
    struct peer *peer = xmalloc(sizeof(*peer));
    *peer = (struct peer){
        .set = set,
        .id = ++set->last_id,
        .connection = connection,
        .opened_ms = event_loop_now_ms(set->loop),
        .readable = event_new(set->loop->events, fd, EV_READ | EV_PERSIST, on_readable, peer),
        .writable = event_new(set->loop->events, fd, EV_WRITE, on_writable, peer),
        .state = set->handler->state_size ? xcalloc(1, set->handler->state_size) : NULL,
    };
    event_add(peer->readable, NULL);
    PUSH(set->peers, set->count, peer);
    return peer;
}

struct peer *peer_set_add(struct peer_set *set, int fd)
{
    struct peer *peer = add_peer(set, connection_of(fd));
    if (set->tls)
        connection_use_tls(&peer->connection, tls_server_open(set->tls));
    return peer;
}

void peer_set_take_back(struct peer_set *set, struct connection *connection)
{
    if (set->handler->may_keep && set->handler->may_keep(set->context) &&
        count_unidentified(set) < MAX_KEPT)
        add_peer(set, connection_hand_over(connection))->is_kept = true;
}

struct peer *peer_move(struct peer *peer, struct peer_set *set)
{
    return add_peer(set, peer_detach(peer));
}

struct peer *peer_set_find_id(const struct peer_set *set, int64_t id)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->peers[i]->id == id && !set->peers[i]->is_closed)
            return set->peers[i];
    return NULL;
}

struct peer *peer_set_find_worker(const struct peer_set *set, int64_t worker)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->peers[i]->worker == worker && !set->peers[i]->is_closed)
            return set->peers[i];
    return NULL;
}

static void peer_free(struct peer *peer)
{
    event_free(peer->readable);
    event_free(peer->writable);
    connection_close(&peer->connection);
    free(peer->state);
    free(peer);
}

bool peer_set_is_crowded(const struct peer_set *set)
{
    return count_unidentified(set) >= MAX_UNIDENTIFIED;
}

int64_t peer_set_flush(struct peer_set *set)
{
    int64_t now_ms = event_loop_now_ms(set->loop);
    int64_t allowed_ms = peer_set_is_crowded(set) ? UNIDENTIFIED_WHEN_CROWDED_MS : UNIDENTIFIED_MS;
    int64_t wake_ms = NEVER_MS;
    for (size_t i = set->count; i-- > 0;) {
        struct peer *peer = set->peers[i];
        int64_t deadline_ms = is_unidentified(peer)
                                  ? peer->opened_ms + (peer->is_kept ? KEPT_MS : allowed_ms)
                                  : NEVER_MS;
        if (now_ms >= deadline_ms)
            peer_close(peer);
        if (peer->is_closed) {
            set->peers[i] = set->peers[--set->count];
            peer_free(peer);
            continue;
        }
        wake_ms = MIN(wake_ms, deadline_ms);
        connection_flush(&peer->connection);
        if (connection_pollfd(&peer->connection).events & POLLOUT)
            event_add(peer->writable, NULL);
    }
    return wake_ms;
}

void peer_set_free(struct peer_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        connection_flush(&set->peers[i]->connection);
        peer_free(set->peers[i]);
    }
    free(STEAL(set->peers));
    set->count = 0;
}

void peer_send(struct peer *peer, const struct message *message)
{
    connection_queue(&peer->connection, message);
}

void peer_send_reply(struct peer *peer, const struct error *failure)
{
    struct message reply = message_reply(failure);
    peer_send(peer, &reply);
}

struct connection peer_detach(struct peer *peer)
{
    connection_flush(&peer->connection);
    event_del(peer->readable);
    event_del(peer->writable);
    peer->is_closed = true;
    return connection_hand_over(&peer->connection);
}

void peer_close(struct peer *peer)
{
    if (peer->is_closed)
        return;
    peer->set->handler->on_close(peer->set->context, peer);
    if (peer->is_closed)
        return;
    struct connection connection = peer_detach(peer);
    connection_close(&connection);
}
