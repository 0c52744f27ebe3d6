#include "client/client.h"

#include <poll.h>
#include <string.h>

#include "base/text.h"
#include "client/coordinator_liveness.h"
#include "client/status_completion.h"

#define ANSWER_MS MINUTE_MS
#define MAX_PAUSE_MS 500

/* A coordinator that is merely being replaced by a new one answers within this time. */
#define HANDOVER_MS (3 * SECOND_MS)

/* A "watch" that is this late has been lost with its node or the network. */
#define WATCH_LATE_MS (15 * SECOND_MS)

struct client *client_new(struct run_handle *handle)
{
    struct client *client = xmalloc(sizeof(*client));
    *client = (struct client){ handle->name, handle, .connection = CONNECTION_CLOSED };
    return client;
}

int client_open(const char *name, const char *on, struct client **out, struct error *err)
{
    struct run_handle *handle;
    if (run_handle_resolve(&(struct run_query){ name, on, .match = RUN_MATCH_NEWEST }, &handle,
                           err) < 0)
        return -1;
    *out = client_new(handle);
    return 0;
}

static int await_call(void *context, int fd, short events, struct error *err)
{
    const struct client *client = context;
    struct coordinator_liveness_wait wait = { .limit_ms = ANSWER_MS,
                                              .may_block = client->is_starting };
    return coordinator_liveness_await(client->handle, wait, fd, events, err);
}

static int await_transfer(void *context, int fd, short events, struct error *err)
{
    struct client *client = context;
    wait_notice_update(&client->transfer_notice, "files of %s are still being copied",
                       client->name);
    struct coordinator_liveness_wait wait = { .limit_ms = TRANSFER_TIMEOUT_MS,
                                              .interruptible = client->transfers_end_early };
    if (coordinator_liveness_await(client->handle, wait, fd, events, err) == 0)
        return 0;
    connection_close(
        &client->connection); /* so that client_disconnect() does not wait for it again */
    return -1;
}

static int ensure_connected(struct client *client, struct error *err)
{
    if (connection_is_open(&client->connection))
        return 0;
    xstrset(&client->prefetched, NULL);
    client->connection.wait = await_call;
    client->connection.wait_context = client;
    return client->handle->ops->connect(client->handle, &client->connection, err);
}

/* Returns 1 once the answer is arriving, and 0 after an interruption. */
static int await_watch(const struct client *client, int64_t wait_ms, struct error *err)
{
    struct coordinator_liveness_wait wait = { wait_ms, WATCH_LATE_MS, .interruptible = true };
    struct pollfd answer = connection_pollfd(&client->connection);
    if (coordinator_liveness_await(client->handle, wait, answer.fd, answer.events, err) == 0)
        return 1;
    return err->kind == ERR_INTERRUPTED ? 0 : -1;
}

static bool breaks_connection(const struct error *err)
{
    return err->kind == ERR_TRANSIENT || err->kind == ERR_UNRESPONSIVE ||
           err->kind == ERR_INTERRUPTED;
}

/* If this call was prefetched, it is not sent again. The answer to any other prefetched call is
 * dropped. */
static int send_call(struct client *client, const char *text, struct bytes attachment,
                     struct error *err)
{
    AUTO_FREE char *prefetched_call = STEAL(client->prefetched);
    if (text_equal(prefetched_call, text))
        return 0;
    if (prefetched_call && connection_receive(&client->connection, err) < 0 &&
        breaks_connection(err))
        return -1;
    struct message call = { .type = MESSAGE_CALL, .call = { text, attachment } };
    return connection_send(&client->connection, &call, err);
}

static void prefetch(struct client *client)
{
    struct error ignored; /* The call reports the error when it is made. */
    if (client->likely_next &&
        send_call(client, client->likely_next, (struct bytes){ 0 }, &ignored) == 0)
        client->prefetched = STEAL(client->likely_next);
}

static int try_call(struct client *client, const json_t *fields, struct bytes attachment,
                    struct error *err)
{
    struct connection *connection = &client->connection;
    AUTO_FREE char *text = json_format(fields);
    if (send_call(client, text, attachment, err) < 0)
        return -1;
    bool is_watch = text_equal(json_get_text(fields, "call"), "watch");
    int answered = is_watch ? await_watch(client, json_get_int(fields, "wait_ms"), err) : 1;
    if (answered <= 0) {
        connection_close(connection);
        return answered;
    }
    if (connection_expect(connection, MESSAGE_CALL, err) < 0) {
        run_handle_rename_in_error(client->handle, err);
        return -1;
    }
    prefetch(client);
    json_error_t problem;
    client->answer = json_loads(connection->message.call.json, 0, &problem);
    status_complete(client->handle, json_object_get(client->answer, "status"),
                    json_get_bool(client->answer, "orphaned"));
    client->attachment = connection->message.call.attachment;
    return client->answer ? 0
                          : error_set(err, ERR_SYSTEM, "a bad answer arrived: %s", problem.text);
}

static bool is_out_of_time(const struct run_handle *handle, int64_t spent_ms)
{
    return spent_ms >= handle->retry_ms ||
           (handle->connect_wait == CONNECT_WAIT_NONE && spent_ms >= HANDOVER_MS);
}

static int call_with(struct client *client, const char *name, json_t *request,
                     struct bytes attachment, struct error *err)
{
    struct run_handle *handle = client->handle;
    AUTO_JSON json_t *fields = request ? request : json_object();
    json_object_set_new(fields, "call", json_string(name));
    json_decref(STEAL(client->answer));

    /* Connecting has its own retries and time limit, so its time does not count here. */
    int64_t spent_ms = 0;
    AUTO(wait_notice_end) struct wait_notice notice = wait_notice_begin(handle->reporter);
    for (int64_t pause_ms = 1;; pause_ms = MIN(2 * pause_ms, MAX_PAUSE_MS)) {
        bool connected = ensure_connected(client, err) == 0;
        int64_t began_ms = clock_steady_ms();
        if (connected && try_call(client, fields, attachment, err) == 0)
            return 0;
        if (!connected || breaks_connection(err))
            connection_close(&client->connection);
        if (err->kind != ERR_TRANSIENT)
            return -1;
        if (!connected && spent_ms >= HANDOVER_MS &&
            coordinator_liveness_check_absent(handle, err) < 0)
            return -1;
        if (is_out_of_time(handle, spent_ms))
            return error_wrap(err, "the coordinator of %s cannot be reached (see %s)", client->name,
                              handle->log);
        if (spent_ms >= HANDOVER_MS)
            wait_notice_update(&notice, "the coordinator of %s takes no calls yet (see %s)",
                               client->name, handle->log);
        if (spent_ms < HANDOVER_MS)
            clock_sleep_ms(pause_ms); /* A Ctrl-C stays pending, to be passed on once it answers. */
        else if (run_handle_pause(handle, pause_ms, err) < 0)
            return -1;
        spent_ms = handle->was_frozen ? 0 : spent_ms + clock_steady_ms() - began_ms;
        handle->was_frozen = false;
    }
}

int client_call(struct client *client, const char *call, json_t *request, struct error *err)
{
    return call_with(client, call, request, (struct bytes){ 0 }, err);
}

int client_call_to_start(struct client *client, const char *call, json_t *request,
                         const struct buf *submission, struct error *err)
{
    AUTO(strlist_free) struct strlist environment = { 0 };
    AUTO(buf_free) struct buf attachment = { 0 };
    client->handle->ops->add_environment(client->handle, &environment);
    codec_texts(&(struct codec){ .out = &attachment }, &environment);
    if (submission)
        buf_add(&attachment, submission->data, submission->len);

    /* A frozen coordinator would carry the call out when it continues, long after the call had
     * failed here. So it must first answer a harmless one. */
    AUTO_JSON json_t *fields = request;
    if (!connection_is_open(&client->connection) && client_call(client, "greet", NULL, err) < 0)
        return -1;
    client->is_starting = true;
    int result = call_with(client, call, STEAL(fields),
                           (struct bytes){ attachment.data, attachment.len }, err);
    client->is_starting = false;
    return result;
}

int client_transfer(struct client *client, struct transfer request, struct connection *connection,
                    struct error *err)
{
    /* An answer shows that a coordinator is up, and the open connection then keeps it up. */
    if (!connection_is_open(&client->connection) && client_call(client, "greet", NULL, err) < 0)
        return -1;
    connection->wait = await_transfer;
    connection->wait_context = client;
    if (client->handle->ops->connect(client->handle, connection, err) < 0)
        return -1;
    wait_notice_end(&client->transfer_notice);
    client->transfer_notice = wait_notice_begin(client->handle->reporter);
    return transfer_open(connection, &request, err);
}

void client_disconnect(struct client *client)
{
    enum connect_wait connect_wait = client->handle->connect_wait;
    client->handle->connect_wait = CONNECT_WAIT_NONE;
    if (connection_is_open(&client->connection) && client->handle->holds_local_files &&
        connection_end_sending(&client->connection))
        connection_await_close(&client->connection);
    client->handle->connect_wait = connect_wait;
    connection_close(&client->connection);
}

void client_close(struct client *client)
{
    if (!client)
        return;
    client_disconnect(client);
    json_decref(client->answer);
    free(client->prefetched);
    wait_notice_end(&client->transfer_notice);
    run_handle_free(client->handle);
    free(client);
}
