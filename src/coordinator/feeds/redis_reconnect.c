#include "coordinator/feeds/redis_reconnect.h"

#include "base/test_override.h"
#include "redis/errors.h"

#define PATIENCE_MS (10 * SECOND_MS)
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS SECOND_MS

/* It outlives a line that is freed meanwhile. */
struct lookup {
    char *host;
    struct strlist addresses;
    int result;
    struct error failure;

    /* Not for the thread. */
    bool finished;
    bool abandoned;
};

struct redis_reconnect {
    struct event_loop *loop;
    const struct spec_redis *server;
    const char *password;
    struct lookup *lookup;
    struct strlist untried; /* addresses */
    struct redis *redis;
    struct strlist command; /* the one that awaits its answer */
    int64_t deadline_ms;
    int64_t patience_ms;
    int64_t answers; /* on this connection */
    int64_t pause_ms;
    int64_t free_at_ms;
};

int64_t redis_reconnect_patience_ms(void)
{
    return test_override_int("REDIS_PATIENCE_MS", PATIENCE_MS);
}

static void lookup_free(struct lookup *lookup)
{
    strlist_free(&lookup->addresses);
    free(lookup->host);
    free(lookup);
}
DEFINE_AUTO(struct lookup, lookup_free)

static void look_up_in_thread(void *context)
{
    struct lookup *lookup = context;
    lookup->result = redis_resolve(lookup->host, &lookup->addresses, &lookup->failure);
}

static void on_looked_up(void *context)
{
    struct lookup *lookup = context;
    lookup->finished = true;
    if (lookup->abandoned)
        lookup_free(lookup);
}

struct redis_reconnect *redis_reconnect_new(struct event_loop *loop,
                                            const struct spec_redis *server, const char *password)
{
    struct redis_reconnect *line = xmalloc(sizeof(*line));
    *line = (struct redis_reconnect){ loop, server, password,
                                      .patience_ms = redis_reconnect_patience_ms() };
    return line;
}

void redis_reconnect_free(struct redis_reconnect *line)
{
    if (line->lookup && line->lookup->finished)
        lookup_free(line->lookup);
    else if (line->lookup)
        line->lookup->abandoned = true;
    redis_free(line->redis);
    strlist_free(&line->untried);
    strlist_free(&line->command);
    free(line);
}

static void transmit(struct redis_reconnect *line, int64_t now_ms)
{
    redis_send(line->redis, &line->command);
    line->deadline_ms = now_ms + line->patience_ms;
}

static void dial_next(struct redis_reconnect *line, int64_t now_ms)
{
    redis_free(line->redis);
    line->redis =
        redis_connect(line->loop->events, line->untried.items[0], line->server, line->password);
    strlist_drop(&line->untried, 1);
    transmit(line, now_ms);
}

static int finish_lookup(struct redis_reconnect *line, int64_t now_ms, struct error *err)
{
    AUTO(lookup_free) struct lookup *lookup = STEAL(line->lookup);
    if (lookup->result < 0) {
        *err = lookup->failure;
        return -1;
    }
    strlist_add_all(&line->untried, &lookup->addresses);
    dial_next(line, now_ms);
    return 0;
}

static int listen_for_answer(struct redis_reconnect *line, int64_t now_ms,
                             struct redis_answer *answer, struct error *err)
{
    for (;; dial_next(line, now_ms)) {
        int result = redis_poll(line->redis, answer, err);
        if (result == 0 && line->command.len > 0 && now_ms >= line->deadline_ms)
            result = redis_error_unreachable("it does not answer", err);
        if (result >= 0 || err->kind != ERR_NOT_FOUND || line->untried.len == 0)
            return result;
    }
}

int redis_reconnect_poll(struct redis_reconnect *line, int64_t now_ms, struct redis_answer *answer,
                         struct error *err)
{
    int result = line->lookup && line->lookup->finished ? finish_lookup(line, now_ms, err) : 0;
    if (line->redis)
        result = listen_for_answer(line, now_ms, answer, err);
    if (result == 0)
        return 0;
    strlist_free(&line->command);
    strlist_free(&line->untried);
    if (result > 0) {
        /* A server that takes no writes still gives the first answer. */
        line->pause_ms = ++line->answers > 1 ? 0 : line->pause_ms;
        return 1;
    }
    redis_free(STEAL(line->redis));
    line->answers = 0;
    line->pause_ms = MIN(MAX(2 * line->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    line->free_at_ms = now_ms + line->pause_ms;
    return -1;
}

bool redis_reconnect_is_free(const struct redis_reconnect *line, int64_t now_ms)
{
    return line->command.len == 0 && now_ms >= line->free_at_ms;
}

void redis_reconnect_send(struct redis_reconnect *line, struct strlist *command, int64_t now_ms)
{
    line->command = *command;
    *command = (struct strlist){ 0 };
    if (line->redis) {
        transmit(line, now_ms);
        return;
    }
    line->lookup = xcalloc(1, sizeof(*line->lookup));
    line->lookup->host = xstrdup(line->server->host);
    thread_pool_run(line->loop->threads, look_up_in_thread, on_looked_up, line->lookup);
}

int64_t redis_reconnect_wake_ms(const struct redis_reconnect *line, int64_t now_ms)
{
    if (line->command.len > 0)
        return line->redis ? line->deadline_ms : NEVER_MS;
    return now_ms < line->free_at_ms ? line->free_at_ms : NEVER_MS;
}
