#include "coordinator/api/control_api.h"

#include "base/fs.h"
#include "base/text.h"
#include "coordinator/api/api_history.h"
#include "coordinator/api/api_read.h"
#include "coordinator/api/api_write.h"
#include "coordinator/api/usage_history.h"
#include "coordinator/artifacts/artifact_transfer.h"
#include "coordinator/durability.h"

/* A watcher hears of changes no more often than this. */
#define WATCH_EVERY_MS 100

struct route {
    const char *name;
    call_fn *handle;
    bool needs_run;
    bool changes_run; /* so the answer waits until that is on the disk */
};

static const struct route routes[] = {
    { "submit", steer_submit, false, true },    { "resume", steer_resume, true, true },
    { "recover", steer_recover, true, true },   { "stop", steer_stop, true, false },
    { "scale", steer_scale, true, true },       { "quit", steer_quit, false, false },
    { "status", look_status, true, false },     { "tasks", look_tasks, true, false },
    { "log", look_log, true, false },           { "revision", look_revision, true, false },
    { "greet", look_greet, false, false },      { "decisions", look_decisions, true, false },
    { "events", history_events, true, false },  { "curves", history_curves, true, false },
    { "readings", readings_look, true, false },
};

struct held_answer {
    int64_t peer;
    json_t *answer;
};

static void send_answer(struct peer *peer, const json_t *answer, const struct buf *attachment)
{
    AUTO_FREE char *text = json_format(answer);
    struct call call = { text, { attachment->data, attachment->len } };
    connection_queue(&peer->connection, &(struct message){ .type = MESSAGE_CALL, .call = call });
}

static void on_durable(struct coordinator *coordinator, void *context, const struct error *failure)
{
    AUTO_FREE struct held_answer *held = context;
    AUTO_JSON json_t *answer = held->answer;
    struct peer *peer = peer_by_id(coordinator, held->peer);
    if (peer && failure)
        peer_send_reply(peer, failure);
    else if (peer)
        send_answer(peer, answer, &(struct buf){ 0 });
}

static int find_route(const struct coordinator *coordinator, const char *name,
                      const struct route **out, struct error *err)
{
    if (coordinator->damage)
        return error_set(err, ERR_DAMAGED, "%s", coordinator->damage);
    for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
        if (!text_equal(routes[i].name, name))
            continue;
        if (routes[i].needs_run && !coordinator->revision)
            return error_set(err, ERR_NOT_FOUND,
                             "%s holds no run: its start was cut short, or is still under way",
                             coordinator->host->is_remote ? "its storage" : coordinator->run_dir);
        *out = &routes[i];
        return 0;
    }
    return error_set(err, ERR_INVALID, "the coordinator knows no such call");
}

static void serve(struct peer *peer, const char *name, const json_t *request,
                  struct bytes attachment)
{
    struct coordinator *coordinator = peer->coordinator;
    struct api_call exchange = { request, attachment, .answer = json_object() };
    const struct route *route;
    struct error err;
    durability_save(coordinator); /* Most answers come from the store. */
    if (find_route(coordinator, name, &route, &err) < 0 ||
        route->handle(coordinator, &exchange, &err) < 0) {
        peer_send_reply(peer, &err);
    } else if (route->changes_run) {
        struct held_answer *held = xmalloc(sizeof(*held));
        *held = (struct held_answer){ peer->id, STEAL(exchange.answer) };
        durability_after(coordinator, on_durable, held);
    } else {
        send_answer(peer, exchange.answer, &exchange.answer_attachment);
    }
    json_decref(exchange.answer);
    buf_free(&exchange.answer_attachment);
}

static void on_message(struct peer *peer, const struct message *message)
{
    if (message->type == MESSAGE_TRANSFER) {
        artifact_transfer_serve(peer, &message->transfer);
        return;
    }
    if (message->type != MESSAGE_CALL) {
        peer_close(peer);
        return;
    }
    AUTO_JSON json_t *request = json_loads(message->call.json, 0, NULL);
    const char *name = json_get_text(request, "call");
    if (!text_equal(name, "watch")) {
        serve(peer, name, request, message->call.attachment);
        return;
    }
    int64_t wait_ms = MIN(MAX(json_get_int(request, "wait_ms"), 0), HOUR_MS);
    peer->watch.active = true;
    peer->watch.version = json_get_int(request, "version");
    peer->watch.after_event = json_get_int(request, "after_event");
    peer->watch.latest_ms = coordinator_now_ms(peer->coordinator) + wait_ms;
}

/* The last client of a coordinator at rest waits for this socket to close, and so knows that the
 * run's files are no longer in use. */
static void on_close(struct peer *peer)
{
    struct coordinator *coordinator = peer->coordinator;
    coordinator->wanted_ms = coordinator_now_ms(coordinator);
    for (size_t i = 0; i < coordinator->peer_count; i++)
        if (coordinator->peers[i] != peer && !coordinator->peers[i]->closed)
            return;
    if (!coordinator->backend && !coordinator->host->is_supervised) {
        connection_close(&coordinator->farewell);
        coordinator->farewell = peer_detach(peer);
    }
}

const struct peer_handler control_api_handler = { on_message, on_close, .is_public = false };

static int64_t watch_due_ms(const struct coordinator *coordinator, const struct watch *watch)
{
    if (!watch->active || coordinator->settling)
        return NEVER_MS;
    if (!coordinator->backend)
        return 0;
    return watch->version != coordinator->version ? MIN(watch->earliest_ms, watch->latest_ms)
                                                  : watch->latest_ms;
}

int64_t control_api_tend(struct coordinator *coordinator, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < coordinator->peer_count; i++) {
        struct peer *peer = coordinator->peers[i];
        int64_t due_ms = peer->closed ? NEVER_MS : watch_due_ms(coordinator, &peer->watch);
        if (now_ms < due_ms) {
            wake_ms = MIN(wake_ms, due_ms);
            continue;
        }
        AUTO_JSON json_t *request = json_object();
        if (peer->watch.after_event >= 0)
            json_object_set_new(request, "after_event", json_integer(peer->watch.after_event));
        peer->watch = (struct watch){ .earliest_ms = now_ms + WATCH_EVERY_MS };
        serve(peer, "status", request, (struct bytes){ 0 });
    }
    return wake_ms;
}
