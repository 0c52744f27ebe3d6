#include "coordinator/api/control_api.h"

#include "base/text.h"
#include "coordinator/api/api_add.h"
#include "coordinator/api/api_charts.h"
#include "coordinator/api/api_launch.h"
#include "coordinator/api/api_read.h"
#include "coordinator/api/api_steer.h"
#include "coordinator/api/api_write.h"
#include "coordinator/api/usage_history.h"
#include "coordinator/listener.h"

/* A watcher is told of changes no more often than this. */
#define WATCH_EVERY_MS 100

struct control_api {
    struct loaded_run *run;
    struct lifecycle *lifecycle;
    struct state_saver *state_saver;
    struct artifact_transfers *transfers;
    struct exec_relay *exec_relay;
    struct peer_set clients;
    struct listener *listener;
    struct connection last_client; /* kept open until the run's files are closed */
};

/* The state of each client: its request to be told of the next change. */
struct status_watch {
    bool is_active;
    int64_t version;
    int64_t after_event;
    int64_t earliest_ms;
    int64_t latest_ms;
};

/* Each has one of the two handlers. */
static const struct route {
    const char *name;
    api_read_fn *read;
    api_write_fn *write;
    bool works_without_run;
    bool awaits_sync; /* the answer waits until the change is on the disk */
} routes[] = {
    { "submit", .write = api_write_submit, .works_without_run = true, .awaits_sync = true },
    { "resume", .write = api_write_resume, .awaits_sync = true },
    { "recover", .write = api_write_recover, .awaits_sync = true },
    { "stop", .write = api_write_stop },
    { "scale", .write = api_write_scale, .awaits_sync = true },
    { "add", .write = api_add, .awaits_sync = true },
    { "steer", .write = api_steer_tasks, .awaits_sync = true },
    { "quit", .write = api_write_quit, .works_without_run = true },
    { "greet", .read = api_read_ping, .works_without_run = true },
    { "status", .read = api_read_status },
    { "tasks", .read = api_read_tasks },
    { "log", .read = api_read_log },
    { "revision", .read = api_read_revision },
    { "launch", .read = api_read_launch },
    { "decisions", .read = api_read_decisions },
    { "events", .read = api_charts_events },
    { "curves", .read = api_charts_curves },
    { "readings", .read = usage_history_read },
};

struct pending_answer {
    struct control_api *api;
    int64_t peer;
    json_t *answer;
};

static void send_answer(struct peer *peer, const json_t *answer, const struct buf *attachment)
{
    AUTO_FREE char *text = json_format(answer);
    struct call call = { text, { attachment->data, attachment->len } };
    peer_send(peer, &(struct message){ .type = MESSAGE_CALL, .call = call });
}

static void on_synced(void *context, const struct error *failure)
{
    AUTO_FREE struct pending_answer *pending = context;
    AUTO_JSON json_t *answer = pending->answer;
    struct peer *peer = peer_set_find_id(&pending->api->clients, pending->peer);
    if (!failure)
        lifecycle_renew_stored_status(pending->api->lifecycle);
    if (peer && failure)
        peer_send_reply(peer, failure);
    else if (peer)
        send_answer(peer, answer, &(struct buf){ 0 });
}

static int find_route(const struct loaded_run *run, const char *name, const struct route **out,
                      struct error *err)
{
    if (run->damage)
        return error_set(err, ERR_DAMAGED, "%s", run->damage);
    for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
        if (!text_equal(routes[i].name, name))
            continue;
        if (!routes[i].works_without_run && !run->revision)
            return error_set(err, ERR_NOT_FOUND,
                             "%s holds no run: its start was cut short, or is still under way",
                             run->host->is_remote ? "its storage" : run->dir);
        *out = &routes[i];
        return 0;
    }
    return error_set(err, ERR_INVALID, "the coordinator knows no such call");
}

static void serve_call(struct control_api *api, struct peer *peer, const char *name,
                       const json_t *request, struct bytes attachment)
{
    struct api_call call = { request, attachment, event_loop_now_ms(api->clients.loop),
                             .answer = json_object() };
    const struct route *route;
    struct error err;
    state_saver_save(api->state_saver); /* Most answers come from the store. */
    if (find_route(api->run, name, &route, &err) < 0 ||
        (route->read ? route->read(api->run, &call, &err)
                     : route->write(api->run, api->lifecycle, &call, &err)) < 0) {
        peer_send_reply(peer, &err);
    } else if (route->awaits_sync) {
        struct pending_answer *pending = xmalloc(sizeof(*pending));
        *pending = (struct pending_answer){ api, peer->id, STEAL(call.answer) };
        state_saver_after_sync(api->state_saver, on_synced, pending);
    } else {
        send_answer(peer, call.answer, &call.answer_attachment);
    }
    json_decref(call.answer);
    buf_free(&call.answer_attachment);
}

static void on_message(void *context, struct peer *peer, const struct message *message)
{
    struct control_api *api = context;
    if (message->type == MESSAGE_TRANSFER) {
        artifact_transfers_serve(api->transfers, peer, &message->transfer);
        return;
    }
    if (message->type == MESSAGE_EXEC_SESSION) {
        exec_relay_open(api->exec_relay, peer, message->exec_session);
        return;
    }
    if (message->type != MESSAGE_CALL) {
        peer_close(peer);
        return;
    }
    AUTO_JSON json_t *request = json_loads(message->call.json, 0, NULL);
    const char *name = json_get_text(request, "call");
    if (!text_equal(name, "watch")) {
        serve_call(api, peer, name, request, message->call.attachment);
        return;
    }
    struct status_watch *watch = peer->state;
    int64_t wait_ms = MIN(MAX(json_get_int(request, "wait_ms"), 0), HOUR_MS);
    watch->is_active = true;
    watch->version = json_get_int(request, "version");
    watch->after_event = json_get_int(request, "after_event");
    watch->latest_ms = event_loop_now_ms(api->clients.loop) + wait_ms;
}

/* The last client of a coordinator that is about to exit waits for its connection to close, and so
 * knows that the run's files are no longer in use. */
static void on_close(void *context, struct peer *peer)
{
    struct control_api *api = context;
    for (size_t i = 0; i < api->clients.count; i++)
        if (api->clients.peers[i] != peer && !api->clients.peers[i]->is_closed)
            return;
    if (!api->run->backend && !api->run->host->is_supervised) {
        connection_close(&api->last_client);
        api->last_client = peer_detach(peer);
    }
}

static const struct peer_handler handler = { on_message, on_close,
                                             .state_size = sizeof(struct status_watch) };

struct control_api *control_api_new(struct event_loop *loop, struct loaded_run *run,
                                    struct lifecycle *lifecycle, struct state_saver *state_saver,
                                    struct artifact_transfers *transfers,
                                    struct exec_relay *exec_relay)
{
    struct control_api *api = xmalloc(sizeof(*api));
    *api = (struct control_api){
        .run = run,
        .lifecycle = lifecycle,
        .state_saver = state_saver,
        .transfers = transfers,
        .exec_relay = exec_relay,
        .clients = { .loop = loop, .handler = &handler, .context = api },
        .last_client = CONNECTION_CLOSED,
    };
    return api;
}

static void on_exhausted(void *context, const struct error *cause)
{
    struct control_api *api = context;
    if (api->run->backend)
        engine_halt(&api->run->engine, RUN_STOPPED, cause->message, STOP_GRACE_MS);
}

int control_api_listen(struct control_api *api, const char *address, struct error *err)
{
    struct listener_config config = { address, &api->clients, .on_exhausted = on_exhausted };
    return listener_new(config, &api->listener, err);
}

void control_api_stop_listening(struct control_api *api)
{
    listener_free(STEAL(api->listener));
}

void control_api_add_first_client(struct control_api *api, int fd, const struct error *failure)
{
    peer_send_reply(peer_set_add(&api->clients, fd), failure);
}

static int64_t watch_due_ms(const struct loaded_run *run, const struct status_watch *watch)
{
    if (!watch->is_active || run->is_ending)
        return NEVER_MS;
    if (!run->backend)
        return 0;
    return watch->version != run->version ? MIN(watch->earliest_ms, watch->latest_ms)
                                          : watch->latest_ms;
}

int64_t control_api_step(struct control_api *api, int64_t now_ms)
{
    int64_t wake_ms = NEVER_MS;
    for (size_t i = 0; i < api->clients.count; i++) {
        struct peer *peer = api->clients.peers[i];
        struct status_watch *watch = peer->state;
        int64_t due_ms = peer->is_closed ? NEVER_MS : watch_due_ms(api->run, watch);
        if (now_ms < due_ms) {
            wake_ms = MIN(wake_ms, due_ms);
            continue;
        }
        AUTO_JSON json_t *request = json_object();
        if (watch->after_event >= 0)
            json_object_set_new(request, "after_event", json_integer(watch->after_event));
        *watch = (struct status_watch){ .earliest_ms = now_ms + WATCH_EVERY_MS };
        serve_call(api, peer, "status", request, (struct bytes){ 0 });
    }
    peer_set_flush(&api->clients);
    if (control_api_has_clients(api))
        connection_close(&api->last_client); /* The coordinator stays for the new client. */
    return wake_ms;
}

bool control_api_has_clients(const struct control_api *api)
{
    return api->clients.count > 0;
}

void control_api_free(struct control_api *api)
{
    if (!api)
        return;
    control_api_stop_listening(api);
    peer_set_free(&api->clients);
    connection_close(&api->last_client);
    free(api);
}
