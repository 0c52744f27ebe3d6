#include "ui/run_connection.h"

#include <assert.h>
#include <string.h>

#include "base/clock.h"

#define MAX_QUEUED 32

/* Longer than the page waits between two polls of a run that is going. */
#define LINGER_MS (3 * SECOND_MS)

struct pending_query {
    const struct ui_query *query;
    json_t *request;
    run_connection_answer_fn *answer;
    void *context;
};

struct run_connection {
    struct thread_pool *pool;
    char *name;
    const char *on;
    struct pending_query queue[MAX_QUEUED];
    size_t queue_len;
    int64_t idle_since_ms;

    /* While the queue is not empty, its first entry and the fields below belong to a thread. */
    struct client *client; /* NULL until the run has been found */
    json_t *answer;
    struct error failure;
};

struct run_connection *run_connection_new(struct thread_pool *pool, const char *name,
                                          const char *on, struct run_handle *handle)
{
    struct run_connection *connection = xmalloc(sizeof(*connection));
    *connection = (struct run_connection){ pool, xstrdup(name), on,
                                           .client = handle ? client_new(handle) : NULL };
    return connection;
}

static void ask_in_thread(void *context)
{
    struct run_connection *connection = context;
    const struct pending_query *pending = &connection->queue[0];
    struct run_handle *handle;
    if (!connection->client &&
        run_handle_find(connection->name, connection->on, &handle, &connection->failure) == 0)
        connection->client = client_new(handle);
    if (connection->client && ui_query_ask(pending->query, connection->client, pending->request,
                                           &connection->answer, &connection->failure) < 0)
        json_decref(STEAL(connection->answer));
}

/* Unlike client_disconnect(), this does not wait for the coordinator to exit. */
static void hang_up(struct run_connection *connection)
{
    if (connection->client)
        connection_close(&connection->client->connection);
}

static void on_answered(void *context)
{
    struct run_connection *connection = context;
    struct pending_query pending = connection->queue[0];
    AUTO_JSON json_t *request = pending.request;
    AUTO_JSON json_t *answer = STEAL(connection->answer);
    if (!answer) {
        answer = json_pack("{so}", "error", json_text(connection->failure.message));
        hang_up(connection);
        if (connection->failure.kind == ERR_NOT_FOUND) /* Its name may be another run's by now. */
            client_close(STEAL(connection->client));
    }
    memmove(connection->queue, connection->queue + 1, --connection->queue_len * sizeof(pending));
    connection->idle_since_ms = clock_steady_ms();
    if (connection->queue_len > 0)
        thread_pool_run(connection->pool, ask_in_thread, on_answered, connection);
    pending.answer(pending.context, answer);
}

bool run_connection_ask(struct run_connection *connection, const struct ui_query *query,
                        const json_t *request, run_connection_answer_fn *answer, void *context)
{
    if (connection->queue_len == MAX_QUEUED)
        return false;
    connection->queue[connection->queue_len++] =
        (struct pending_query){ query, json_deep_copy(request), answer, context };
    if (connection->queue_len == 1)
        thread_pool_run(connection->pool, ask_in_thread, on_answered, connection);
    return true;
}

bool run_connection_is_idle(const struct run_connection *connection)
{
    return connection->queue_len == 0;
}

void run_connection_close_if_idle(struct run_connection *connection, int64_t now_ms)
{
    if (run_connection_is_idle(connection) && now_ms - connection->idle_since_ms >= LINGER_MS)
        hang_up(connection);
}

void run_connection_free(struct run_connection *connection)
{
    assert(run_connection_is_idle(connection));
    hang_up(connection);
    client_close(connection->client);
    free(connection->name);
    free(connection);
}
