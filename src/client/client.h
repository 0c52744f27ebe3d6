/* A client's connection to one run's coordinator. It connects on demand, starts a coordinator if
 * the run has none, and repeats a call if the coordinator dies. client_queries.h has the calls that
 * read a run. */
#pragma once

#include "platform/run_handle.h"
#include "wire/folder_transfer.h"

struct client {
    const char *name; /* of the run */
    struct run_handle *handle;
    struct connection connection;

    /* The reply to the last call, which is valid until the next one. */
    json_t *answer;
    struct bytes attachment;

    bool is_starting;         /* the call under way starts the run, which may take a while */
    bool transfers_end_early; /* the handle's `interrupt_fd` cuts a folder transfer short */

    struct wait_notice transfer_notice; /* for the latest folder transfer */

    /* A call that only reads can be prefetched, so that the coordinator works on it while the last
     * answer is parsed. Each of these is the text of a call, or NULL. */
    char *likely_next; /* to send as soon as the current call is answered */
    char *prefetched;  /* sent, but not made by the caller yet */
};

/* Takes ownership of `handle`. It does not connect yet. */
NEVER_NULL struct client *client_new(struct run_handle *handle);

/* Makes a client for the newest run that `name` matches, or for this folder's latest run if `name`
 * is NULL. `on` is a profile to look in, or NULL. */
MUST_CHECK int client_open(const char *name, const char *on, struct client **out,
                           struct error *err);

/* Makes a control call, and waits for its answer. Takes ownership of `request`, which may be NULL.
 * If the handle's `interrupt_fd` cuts a "watch" short, the call succeeds and `answer` is NULL. */
MUST_CHECK int client_call(struct client *client, const char *call, json_t *request,
                           struct error *err);

/* Like client_call(), for a call that may start workers. It attaches the environment that they are
 * to get, and then `submission` unless that is NULL. */
MUST_CHECK int client_call_to_start(struct client *client, const char *call, json_t *request,
                                    const struct buf *submission, struct error *err);

/* Opens a folder transfer on `connection`, which is separate from the client's own. The caller
 * closes it, also after an error. */
MUST_CHECK int client_transfer(struct client *client, struct transfer request,
                               struct connection *connection, struct error *err);

/* Closes the connection. If that lets a coordinator on this machine exit, it waits until the run's
 * files are closed. A later call connects again. */
void client_disconnect(struct client *client);

/* Disconnects, and frees the client and its handle. `client` may be NULL. */
void client_close(struct client *client);
DEFINE_AUTO(struct client, client_close)
