/* A set of connections on the event loop, whose messages all go to one handler. The coordinator has
 * one set for agents and one for clients. */
#pragma once

#include "coordinator/event_loop.h"
#include "wire/connection.h"
#include "wire/tls_server.h"

struct peer;

struct peer_handler {
    /* The message is valid only during the call. Nothing is delivered after peer_close(). */
    void (*on_message)(void *context, struct peer *peer, const struct message *message);

    /* May call peer_detach() to keep the connection open. */
    void (*on_close)(void *context, struct peer *peer);

    /* If set, it tells peer_set_take_back() whether there is room for an idle connection. */
    bool (*may_keep)(void *context);

    size_t state_size; /* of each peer's `state` */

    /* Anyone may connect, so a peer gets little time and memory until its `worker` is set. */
    bool is_public;
};

/* Start one zeroed, with its first three fields set. */
struct peer_set {
    struct event_loop *loop;
    const struct peer_handler *handler;
    void *context;
    struct tls_server *tls; /* if set, it encrypts every peer that is added */

    struct peer **peers; /* including closed ones, until peer_set_flush() */
    size_t count;
    int64_t last_id;
};

struct peer {
    struct peer_set *set;
    int64_t id;
    struct connection connection;
    struct event *readable;
    struct event *writable;
    int64_t opened_ms;
    bool is_closed;
    bool is_kept;   /* it came back from a transfer, and may bring another */
    int64_t worker; /* of an agent that has said hello; otherwise 0 */
    void *state;    /* for the handler; it starts zeroed and is freed with the peer */
};

/* Adds a peer, which takes the socket. The set owns the peer. */
struct peer *peer_set_add(struct peer_set *set, int fd);

/* Makes a connection from peer_detach() a new peer, which must soon identify itself again. If there
 * is no room, it leaves the connection to the caller. */
void peer_set_take_back(struct peer_set *set, struct connection *connection);

/* Closes a peer without telling its handler, and returns a new one in `set` with its connection.
 * Anything that has been read from it and not yet delivered is dropped. */
struct peer *peer_move(struct peer *peer, struct peer_set *set);

/* Each returns NULL if there is no such open connection. */
struct peer *peer_set_find_id(const struct peer_set *set, int64_t id);
struct peer *peer_set_find_worker(const struct peer_set *set, int64_t worker);

/* True if so many peers have yet to identify themselves that no more should be added. They then get
 * less time. */
bool peer_set_is_crowded(const struct peer_set *set);

/* Writes what is queued for each peer, closes those that are too slow to identify themselves, and
 * frees those that have been closed. Returns when it next needs a call. */
int64_t peer_set_flush(struct peer_set *set);

/* Closes every connection without calling the handler. */
void peer_set_free(struct peer_set *set);

/* Queues a message, which peer_set_flush() writes. */
void peer_send(struct peer *peer, const struct message *message);

/* Queues a reply, of success if `failure` is NULL. */
void peer_send_reply(struct peer *peer, const struct error *failure);

/* Tells the handler, tries once to write what is queued, and closes the connection. */
void peer_close(struct peer *peer);

/* Like peer_close(), but does not tell the handler, and gives the open connection to the caller. */
struct connection peer_detach(struct peer *peer);
