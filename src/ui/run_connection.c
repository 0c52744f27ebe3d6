#include "ui/run_connection.h"

#include <assert.h>
#include <string.h>

#include "base/clock.h"

#define MOST_WAITING 32

/* Longer than a page pauses between two looks at a run that is going. */
#define LINGER_MS (3 * SECOND_MS)

struct turn {
    const struct ui_query *question;
    json_t *details;
    run_connection_answer_fn *answer;
    void *context;
};

struct run_connection {
    struct thread_pool *offload;
    char *name;
    const char *on;
    struct turn turns[MOST_WAITING];
    size_t turn_count;
    int64_t idle_since_ms;

    /* While there is a turn, the first of them and these three belong to a thread. */
    struct client *client; /* NULL until the run has been found */
    json_t *answer;
    struct error failure;
};

struct run_connection *run_connection_new(struct thread_pool *offload, const char *name,
                                          const char *on, struct run_handle *handle)
{
    struct run_connection *line = xmalloc(sizeof(*line));
    *line = (struct run_connection){ offload, xstrdup(name), on,
                                     .client = handle ? client_new(handle) : NULL };
    return line;
}

static void ask_in_thread(void *context)
{
    struct run_connection *line = context;
    const struct turn *turn = &line->turns[0];
    struct run_handle *handle;
    if (!line->client && run_handle_find(line->name, line->on, &handle, &line->failure) == 0)
        line->client = client_new(handle);
    if (line->client && ui_query_ask(turn->question, line->client, turn->details, &line->answer,
                                     &line->failure) < 0)
        json_decref(STEAL(line->answer));
}

/* It does not wait for the coordinator to exit, as client_close() would. */
static void hang_up(struct run_connection *line)
{
    if (line->client)
        connection_close(&line->client->connection);
}

static void on_answered(void *context)
{
    struct run_connection *line = context;
    struct turn turn = line->turns[0];
    AUTO_JSON json_t *details = turn.details;
    AUTO_JSON json_t *answer = STEAL(line->answer);
    if (!answer) {
        answer = json_pack("{so}", "error", json_text(line->failure.message));
        hang_up(line);
        if (line->failure.kind == ERR_NOT_FOUND) /* Its name may be another run's by now. */
            client_close(STEAL(line->client));
    }
    memmove(line->turns, line->turns + 1, --line->turn_count * sizeof(turn));
    line->idle_since_ms = clock_steady_ms();
    if (line->turn_count > 0)
        thread_pool_run(line->offload, ask_in_thread, on_answered, line);
    turn.answer(turn.context, answer);
}

bool run_connection_ask(struct run_connection *line, const struct ui_query *question,
                        const json_t *details, run_connection_answer_fn *answer, void *context)
{
    if (line->turn_count == MOST_WAITING)
        return false;
    line->turns[line->turn_count++] =
        (struct turn){ question, json_deep_copy(details), answer, context };
    if (line->turn_count == 1)
        thread_pool_run(line->offload, ask_in_thread, on_answered, line);
    return true;
}

bool run_connection_is_idle(const struct run_connection *line)
{
    return line->turn_count == 0;
}

void run_connection_tend(struct run_connection *line, int64_t now_ms)
{
    if (run_connection_is_idle(line) && now_ms - line->idle_since_ms >= LINGER_MS)
        hang_up(line);
}

void run_connection_free(struct run_connection *line)
{
    assert(run_connection_is_idle(line));
    hang_up(line);
    client_close(line->client);
    free(line->name);
    free(line);
}
