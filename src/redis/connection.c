#include "redis/connection.h"

#include <fcntl.h>
#include <hiredis/adapters/libevent.h>
#include <netdb.h>
#include <string.h>

#include "redis/errors.h"

struct redis {
    redisAsyncContext *context; /* NULL once hiredis has freed it */
    bool answered;
    struct redis_answer answer;
    bool failed;
    struct error failure; /* the first failure */
};

void redis_answer_free(struct redis_answer *answer)
{
    for (size_t i = 0; i < answer->entry_count; i++)
        buf_free(&answer->entries[i].text);
    free(answer->entries);
    *answer = (struct redis_answer){ 0 };
}

int redis_resolve(const char *host, struct strlist *addresses, struct error *err)
{
    struct addrinfo *found;
    int code = getaddrinfo(host, NULL, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (code != 0)
        return redis_error_unreachable(gai_strerror(code), err);
    for (const struct addrinfo *at = found; at; at = at->ai_next) {
        char text[NI_MAXHOST];
        if (getnameinfo(at->ai_addr, at->ai_addrlen, text, sizeof(text), NULL, 0, NI_NUMERICHOST) ==
            0)
            strlist_add(addresses, text);
    }
    freeaddrinfo(found);
    return addresses->len > 0 ? 0 : redis_error_unreachable("its name has no address", err);
}

static void fail(struct redis *redis, const struct error *cause)
{
    if (!redis->failed)
        redis->failure = *cause;
    redis->failed = true;
}

/* hiredis frees the context when this returns. */
static void on_lost(const redisAsyncContext *context, int status)
{
    (void)status;
    struct redis *redis = context->data;
    struct error err;
    if (context->err == REDIS_ERR_PROTOCOL)
        redis_error_not_redis(&err);
    else
        redis_error_unreachable(context->err ? context->errstr : "the connection was closed", &err);
    fail(redis, &err);
    redis->context = NULL;
}

/* True if the command was carried out. */
static bool check_reply(redisAsyncContext *context, const redisReply *reply, bool is_login)
{
    struct error err;
    if (!reply) {
        on_lost(context, REDIS_ERR);
    } else if (reply->type == REDIS_REPLY_ERROR) {
        redis_error_from_reply(reply->str, is_login, &err);
        fail(context->data, &err);
    }
    return reply && reply->type != REDIS_REPLY_ERROR;
}

static void on_login(redisAsyncContext *context, void *reply, void *unused)
{
    (void)unused;
    check_reply(context, reply, true);
}

static void on_select(redisAsyncContext *context, void *reply, void *unused)
{
    (void)unused;
    check_reply(context, reply, false);
}

/* An answer is two integers, then a serial and a text for each entry. */
static bool is_answer(const redisReply *reply)
{
    if (reply->type != REDIS_REPLY_ARRAY || reply->elements < 2 || reply->elements % 2 != 0)
        return false;
    for (size_t i = 0; i < reply->elements; i++)
        if (reply->element[i]->type != (i > 1 && i % 2 ? REDIS_REPLY_STRING : REDIS_REPLY_INTEGER))
            return false;
    return true;
}

static void on_answer(redisAsyncContext *context, void *data, void *unused)
{
    (void)unused;
    const redisReply *reply = data;
    struct redis *redis = context->data;
    struct redis_answer *answer = &redis->answer;
    struct error err;
    if (!check_reply(context, reply, false))
        return;
    if (!is_answer(reply)) {
        redis_error_not_redis(&err);
        fail(redis, &err);
        return;
    }
    answer->last_serial = reply->element[0]->integer;
    answer->backlog = reply->element[1]->integer;
    for (size_t i = 2; i < reply->elements; i += 2) {
        struct redis_entry entry = { .serial = reply->element[i]->integer };
        buf_add(&entry.text, reply->element[i + 1]->str, reply->element[i + 1]->len);
        PUSH(answer->entries, answer->entry_count, entry);
    }
    redis->answered = true;
}

struct redis *redis_connect(struct event_base *events, const char *address,
                            const struct spec_redis *server, const char *password)
{
    struct redis *redis = xcalloc(1, sizeof(*redis));
    redisAsyncContext *context = redisAsyncConnect(address, server->port);
    if (!context)
        abort();
    context->data = redis;
    if (context->err) {
        on_lost(context, REDIS_ERR);
        redisAsyncFree(context);
        return redis;
    }
    redis->context = context;
    fcntl(context->c.fd, F_SETFD, FD_CLOEXEC);
    redisLibeventAttach(context, events);
    redisAsyncSetDisconnectCallback(context, on_lost);
    if (server->user)
        redisAsyncCommand(context, on_login, NULL, "AUTH %s %s", server->user,
                          password ? password : "");
    else if (password)
        redisAsyncCommand(context, on_login, NULL, "AUTH %s", password);
    if (server->database != 0)
        redisAsyncCommand(context, on_select, NULL, "SELECT %d", server->database);
    return redis;
}

void redis_free(struct redis *redis)
{
    if (!redis)
        return;
    if (redis->context)
        redisAsyncFree(redis->context);
    redis_answer_free(&redis->answer);
    free(redis);
}

/* The command is written at once, so that Redis works while the caller continues. */
void redis_send(struct redis *redis, const struct strlist *words)
{
    if (!redis->context)
        return;
    redisAsyncCommandArgv(redis->context, on_answer, NULL, (int)words->len,
                          (const char **)words->items, NULL);
    if (redis->context->c.flags & REDIS_CONNECTED)
        redisAsyncHandleWrite(redis->context);
}

int redis_poll(struct redis *redis, struct redis_answer *out, struct error *err)
{
    if (redis->failed) {
        *err = redis->failure;
        return -1;
    }
    if (!redis->answered)
        return 0;
    *out = redis->answer;
    redis->answer = (struct redis_answer){ 0 };
    redis->answered = false;
    return 1;
}
