/* The coordinator's connections, to agents and to clients. */
#pragma once

#include "coordinator/state.h"
#include "wire/connection.h"

struct peer;

struct peer_handler {
    /* May call peer_close(), after which nothing more is delivered. */
    void (*on_message)(struct peer *peer, const struct message *message);
    void (*on_close)(struct peer *peer);

    /* Anyone may dial, so a peer gets little time and room until it is known as a worker. */
    bool is_public;
};

/* A client's request to hear of the next change. */
struct watch {
    bool active;
    int64_t version;
    int64_t after_event;
    int64_t earliest_ms;
    int64_t latest_ms;
};

struct peer {
    struct coordinator *coordinator;
    const struct peer_handler *handler;
    int64_t id;
    struct connection connection;
    struct event *readable;
    struct event *writable;
    int64_t opened_ms;
    bool closed;
    int64_t worker; /* of an agent that has said hello; otherwise 0 */
    struct watch watch;
};

/* Takes the socket. */
struct peer *peer_new(struct coordinator *coordinator, const struct peer_handler *handler, int fd);

/* Each returns NULL if there is no such open connection. */
struct peer *peer_by_id(const struct coordinator *coordinator, int64_t id);
struct peer *peer_by_worker(const struct coordinator *coordinator, int64_t worker);

/* Sends a verdict: of success for NULL. */
void peer_send_reply(struct peer *peer, const struct error *failure);

/* Closes the connection, after one try at writing what is queued. peers_flush() frees the peer. */
void peer_close(struct peer *peer);

/* As peer_close(), but hands the connection to the caller. */
struct connection peer_detach(struct peer *peer);

/* Writes what is queued for each peer. */
void peers_flush(struct coordinator *coordinator);

/* Makes a peer of each connection to an address. */
struct listener;
MUST_CHECK int listener_new(struct coordinator *coordinator, const char *address,
                            const struct peer_handler *handler, struct listener **out,
                            struct error *err);

/* Removes any socket file too. */
void listener_free(struct listener *listener);
