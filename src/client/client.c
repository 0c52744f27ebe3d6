#include "client/client.h"

#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "base/text.h"
#include "client/liveness.h"

#define ANSWER_MS MINUTE_MS
#define LONGEST_PAUSE_MS 500

/* A coordinator that is only changing over answers within this. */
#define MOMENT_MS (3 * SECOND_MS)

/* A "watch" that is this late has been lost with its node or the network. */
#define LATE_MS (15 * SECOND_MS)

/* Pages of fewer tasks are the last one, or of tasks whose sizes cannot be foreseen. */
#define LEAST_TASKS_AHEAD 64

struct client *client_new(struct run_handle *handle)
{
    struct client *client = xmalloc(sizeof(*client));
    *client = (struct client){ handle->name, handle, .connection = CONNECTION_CLOSED };
    return client;
}

int client_open(const char *name, const char *on, struct client **out, struct error *err)
{
    struct run_handle *handle;
    if (run_handle_resolve(&(struct run_query){ name, on, .match = MATCH_NEWEST }, &handle, err) <
        0)
        return -1;
    *out = client_new(handle);
    return 0;
}

static int await_call(void *context, int fd, short events, struct error *err)
{
    const struct client *client = context;
    struct liveness_wait wait = { .limit_ms = ANSWER_MS, .may_block = client->is_starting };
    return liveness_await(client->handle, wait, fd, events, err);
}

static int await_transfer(void *context, int fd, short events, struct error *err)
{
    struct client *client = context;
    struct liveness_wait wait = { .limit_ms = TRANSFER_TIMEOUT_MS };
    if (liveness_await(client->handle, wait, fd, events, err) == 0)
        return 0;
    connection_close(&client->connection); /* so that hanging up does not wait for it again */
    return -1;
}

static int ensure_connected(struct client *client, struct error *err)
{
    if (connection_is_open(&client->connection))
        return 0;
    xstrset(&client->sent_ahead, NULL);
    client->connection.wait = await_call;
    client->connection.wait_context = client;
    return client->handle->ops->connect(client->handle, &client->connection, err);
}

/* Returns 1 once the answer is arriving, and 0 after an interruption. */
static int await_watch(const struct client *client, int64_t wait_ms, struct error *err)
{
    struct liveness_wait wait = { wait_ms, LATE_MS, .interruptible = true };
    struct pollfd answer = connection_pollfd(&client->connection);
    if (liveness_await(client->handle, wait, answer.fd, answer.events, err) == 0)
        return 1;
    return err->kind == ERR_INTERRUPTED ? 0 : -1;
}

static bool breaks_connection(const struct error *err)
{
    return err->kind == ERR_TRANSIENT || err->kind == ERR_UNRESPONSIVE ||
           err->kind == ERR_INTERRUPTED;
}

/* Drops the answer to a call that was sent ahead, unless it is this one. */
static int send_call(struct client *client, const char *text, struct bytes attachment,
                     struct error *err)
{
    AUTO_FREE char *ahead = STEAL(client->sent_ahead);
    if (text_equal(ahead, text))
        return 0;
    if (ahead && connection_receive(&client->connection, err) < 0 && breaks_connection(err))
        return -1;
    struct message call = { .type = MESSAGE_CALL, .call = { text, attachment } };
    return connection_send(&client->connection, &call, err);
}

static void send_ahead(struct client *client)
{
    struct error broken; /* The call itself will tell of that. */
    if (client->likely_next &&
        send_call(client, client->likely_next, (struct bytes){ 0 }, &broken) == 0)
        client->sent_ahead = STEAL(client->likely_next);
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
    send_ahead(client);
    json_error_t problem;
    client->answer = json_loads(connection->message.call.json, 0, &problem);
    run_handle_rename_in_status(client->handle, json_object_get(client->answer, "status"));
    client->attachment = connection->message.call.attachment;
    return client->answer ? 0
                          : error_set(err, ERR_SYSTEM, "a bad answer arrived: %s", problem.text);
}

static bool has_run_out(const struct run_handle *handle, int64_t spent_ms)
{
    return spent_ms >= handle->retry_ms ||
           (handle->patience == PATIENCE_NONE && spent_ms >= MOMENT_MS);
}

static int call_with(struct client *client, const char *name, json_t *request,
                     struct bytes attachment, struct error *err)
{
    struct run_handle *handle = client->handle;
    AUTO_JSON json_t *fields = request ? request : json_object();
    json_object_set_new(fields, "call", json_string(name));
    json_decref(STEAL(client->answer));

    /* The site has its own patience, so the time that it takes to connect does not count. */
    int64_t spent_ms = 0;
    for (int64_t pause_ms = 1;; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        bool connected = ensure_connected(client, err) == 0;
        int64_t began_ms = clock_steady_ms();
        if (connected && try_call(client, fields, attachment, err) == 0)
            return 0;
        if (!connected || breaks_connection(err))
            connection_close(&client->connection);
        if (err->kind != ERR_TRANSIENT)
            return -1;
        if (!connected && spent_ms >= MOMENT_MS && liveness_check_absent(handle, err) < 0)
            return -1;
        if (has_run_out(handle, spent_ms))
            return error_wrap(err, "the coordinator of %s cannot be reached (see %s)", client->name,
                              handle->log);
        if (spent_ms < MOMENT_MS)
            clock_sleep_ms(pause_ms); /* Ctrl-C keeps, for the coordinator to hear of. */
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

    /* A frozen coordinator would carry the call out once thawed, long after it had failed here. */
    AUTO_JSON json_t *fields = request;
    if (!connection_is_open(&client->connection) && client_call(client, "greet", NULL, err) < 0)
        return -1;
    client->is_starting = true;
    int result = call_with(client, call, STEAL(fields),
                           (struct bytes){ attachment.data, attachment.len }, err);
    client->is_starting = false;
    return result;
}

int client_watch(struct client *client, int64_t *version, int64_t wait_ms, int64_t after_event,
                 struct error *err)
{
    json_t *request = json_pack("{sI sI sI}", "version", (json_int_t)*version, "wait_ms",
                                (json_int_t)wait_ms, "after_event", (json_int_t)after_event);
    if (client_call(client, "watch", request, err) < 0)
        return -1;
    *version = json_get_int(client->answer, "version");
    return 0;
}

const json_t *client_status(const struct client *client)
{
    return json_object_get(client->answer, "status");
}

int client_fail_too_old(const struct client *client, const char *lack, struct error *err)
{
    return error_set(err, ERR_INVALID,
                     "%s keeps the earlier drover that started it, which %s; `drover logs %s` has "
                     "what its tasks printed",
                     client->name, lack, client->name);
}

int client_check_metric(const struct client *client, const json_t *request, struct error *err)
{
    const char *asked = json_get_text(request, "metric");
    if (!asked || text_equal(asked, json_get_text(client->answer, "metric")))
        return 0;
    return client_fail_too_old(client, "keeps only the curve of the run's own metric", err);
}

static json_t *request_tasks(json_t *metric, int64_t after, int limit)
{
    json_t *request =
        json_pack("{ss sI si}", "call", "tasks", "after", (json_int_t)after, "limit", limit);
    json_object_update(request, metric);
    return request;
}

static int get_tasks(struct client *client, json_t *metric, int64_t after, int limit, json_t **out,
                     struct error *err)
{
    if (limit > 1) {
        AUTO_JSON json_t *next = request_tasks(metric, after + limit, limit);
        client->likely_next = json_format(next);
    }
    int result = client_call(client, "tasks", request_tasks(metric, after, limit), err);
    xstrset(&client->likely_next, NULL);
    if (result < 0 || client_check_metric(client, metric, err) < 0)
        return -1;
    *out = json_incref(json_object_get(client->answer, "tasks"));
    return 0;
}

/* Ids have no gaps, so with a limit that a page has room for, the next page's start is known. */
static int choose_limit(int limit, int given)
{
    return given == limit ? limit : given < LEAST_TASKS_AHEAD ? 0 : given * 3 / 4;
}

int client_each_task_by(struct client *client, json_t *metric, int64_t after, client_task_fn *visit,
                        void *context, struct error *err)
{
    for (int limit = 0;;) {
        AUTO_JSON json_t *page = NULL;
        if (get_tasks(client, metric, after, limit, &page, err) < 0)
            return -1;
        limit = choose_limit(limit, (int)json_array_size(page));
        if (json_array_size(page) == 0)
            return 0;
        for (size_t i = 0; i < json_array_size(page); i++) {
            after = json_get_int(json_array_get(page, i), "task");
            if (visit(context, json_array_get(page, i), err) < 0)
                return -1;
        }
    }
}

int client_each_task(struct client *client, int64_t after, client_task_fn *visit, void *context,
                     struct error *err)
{
    return client_each_task_by(client, NULL, after, visit, context, err);
}

int client_get_task_by(struct client *client, json_t *metric, int64_t id, json_t **out,
                       struct error *err)
{
    AUTO_JSON json_t *page = NULL;
    if (get_tasks(client, metric, id - 1, 1, &page, err) < 0)
        return -1;
    json_t *task = json_array_get(page, 0);
    if (!task || json_get_int(task, "task") != id)
        return error_set(err, ERR_NOT_FOUND,
                         "%s has no task %" PRId64 "; `drover results %s` lists them", client->name,
                         id, client->name);
    *out = json_incref(task);
    return 0;
}

int client_get_task(struct client *client, int64_t id, json_t **out, struct error *err)
{
    return client_get_task_by(client, NULL, id, out, err);
}

int client_transfer(struct client *client, struct transfer request, struct connection *connection,
                    struct error *err)
{
    /* An answer shows that a coordinator is up, and that connection then keeps it so. */
    if (!connection_is_open(&client->connection) && client_call(client, "greet", NULL, err) < 0)
        return -1;
    connection->wait = await_transfer;
    connection->wait_context = client;
    if (client->handle->ops->connect(client->handle, connection, err) < 0)
        return -1;
    return transfer_open(connection, &request, err);
}

void client_hang_up(struct client *client)
{
    enum patience patience = client->handle->patience;
    client->handle->patience = PATIENCE_NONE;
    if (connection_is_open(&client->connection) && client->handle->is_near &&
        connection_end_sending(&client->connection))
        connection_await_close(&client->connection);
    client->handle->patience = patience;
    connection_close(&client->connection);
}

void client_close(struct client *client)
{
    if (!client)
        return;
    client_hang_up(client);
    json_decref(client->answer);
    free(client->sent_ahead);
    run_handle_free(client->handle);
    free(client);
}
