/* The CLI's connection to a run's coordinator. */
#pragma once

#include "platform/run_handle.h"
#include "wire/transfer.h"

struct client {
    const char *name;
    struct run_handle *handle;
    struct connection connection;
    json_t *answer; /* these two are the last call's, and last until the next */
    struct bytes attachment;
    bool is_starting; /* the call under way sets the run going, which may take a while */

    /* A call that only reads may be sent before it is made, so that the coordinator works on it
     * while the last answer is parsed. Each is the text of a call, or NULL. */
    char *likely_next;
    char *sent_ahead;
};

/* Takes the site. It does not connect yet. */
NEVER_NULL struct client *client_new(struct run_handle *handle);

/* Makes a client for the newest run that `name` matches, or for this folder's latest run if `name`
 * is NULL. `on` is a profile to look in, or NULL. */
MUST_CHECK int client_open(const char *name, const char *on, struct client **out,
                           struct error *err);

/* Makes a call with the request's fields, and takes `request`, which may be NULL. It is made again
 * if the coordinator dies meanwhile. If the site's `interrupt_fd` cuts a "watch" short, `answer` is
 * NULL. */
MUST_CHECK int client_call(struct client *client, const char *call, json_t *request,
                           struct error *err);

/* client_call() with the site's environment attached, and then `submission` unless NULL. */
MUST_CHECK int client_call_to_start(struct client *client, const char *call, json_t *request,
                                    const struct buf *submission, struct error *err);

/* Waits until the status differs from the last one that this client saw, for `wait_ms` at most.
 * `after_event` is as for the "watch" call. */
MUST_CHECK int client_watch(struct client *client, int64_t *version, int64_t wait_ms,
                            int64_t after_event, struct error *err);

/* The status in the last answer. */
const json_t *client_status(const struct client *client);

/* Calls `visit` for each task with an id above `after`, in order, until it fails. */
typedef int client_task_fn(void *context, json_t *task, struct error *err);
MUST_CHECK int client_each_task(struct client *client, int64_t after, client_task_fn *visit,
                                void *context, struct error *err);

/* Gives a new reference to one task, or ERR_NOT_FOUND. */
MUST_CHECK int client_get_task(struct client *client, int64_t id, json_t **out, struct error *err);

/* The same two, with values by another metric. `metric` holds the fields that ask for it. */
MUST_CHECK int client_each_task_by(struct client *client, json_t *metric, int64_t after,
                                   client_task_fn *visit, void *context, struct error *err);
MUST_CHECK int client_get_task_by(struct client *client, json_t *metric, int64_t id, json_t **out,
                                  struct error *err);

/* Fails if `request` named a "metric" and the last answer does not. An earlier drover's coordinator
 * ignores the name, and answers with the run's own metric. */
MUST_CHECK int client_check_metric(const struct client *client, const json_t *request,
                                   struct error *err);

/* Returns -1. `lack` follows "which", as in "cannot give curves". */
MUST_CHECK int client_fail_too_old(const struct client *client, const char *lack,
                                   struct error *err);

/* Opens a transfer on a connection of its own. */
MUST_CHECK int client_transfer(struct client *client, struct transfer request,
                               struct connection *connection, struct error *err);

/* If that lets the coordinator exit, this waits until it has closed the run's files. */
void client_hang_up(struct client *client);

/* Hangs up too. */
void client_close(struct client *client);
DEFINE_AUTO(struct client, client_close)
