#include "client/stop_or_remove.h"

#include "base/clock.h"
#include "client/rerun/rerun_folder.h"
#include "client/stored_status.h"
#include "term/terminal.h"

#define WATCH_MS (5 * SECOND_MS)

static int send_stop(struct client *client, bool now, bool return_all, struct error *err)
{
    json_t *request = json_pack("{sb sb}", "now", now, "return_all", return_all);
    client->handle->kills_frozen = now;
    return client_call_to_start(client, "stop", request, NULL, err);
}

int stop_run_request(struct client *client, bool now, struct error *err)
{
    return send_stop(client, now, false, err);
}

/* If the coordinator dies meanwhile, its successor must be asked again. */
static int stop_and_wait(struct client *client, bool now, bool return_all,
                         struct status_reply *reply, struct error *err)
{
    AUTO(wait_notice_end) struct wait_notice notice = wait_notice_begin(client->handle->reporter);
    for (bool ask = true;; ask = reply->orphaned) {
        if ((ask && send_stop(client, now, return_all, err) < 0) ||
            client_watch(client, WATCH_MS, CLIENT_NO_EVENTS, reply, err) < 0)
            return -1;
        if (!run_status_is_active(&reply->status) && !reply->orphaned)
            return 0;
        wait_notice_update(&notice, "%s",
                           reply->status.waiting ? reply->status.waiting
                                                 : "stopping: the workers have yet to exit");
    }
}

int stop_run_and_wait(struct client *client, bool now, struct status_reply *reply,
                      struct error *err)
{
    return stop_and_wait(client, now, false, reply, err);
}

int stop_run_explain_unreachable(const struct run_handle *handle, struct error *err)
{
    if (err->kind == ERR_CONFLICT || !handle->dir)
        return -1;
    struct error cause = *err;
    return error_set(
        err, cause.kind,
        "%s. If its cluster or namespace is gone for good, deleting %s forgets the run",
        cause.message, handle->dir);
}

static int read_redis_key(struct run_handle *handle, char **key, struct error *err)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    if (stored_status_read(handle, &status, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    xstrset(key, status.holding);
    return 0;
}

/* Sets `key` to the Redis hash that may still hold the run's items, or to NULL. Even on success,
 * `err` then says why they could not be given back. */
static int kill_and_return_items(struct client *client, char **key, struct error *err)
{
    AUTO(status_reply_free) struct status_reply reply = { 0 };
    if (stop_and_wait(client, true, true, &reply, err) < 0)
        return -1;
    const char *reason = reply.status.reason;
    xstrset(key, reply.status.holding);
    error_record(err, ERR_SYSTEM, "%s", reason ? reason : "Redis did not answer");
    return 0;
}

int stop_run_and_remove(struct client *client, bool force, struct error *err)
{
    struct run_handle *handle = client->handle;
    AUTO_FREE char *key = NULL;
    if (read_redis_key(handle, &key, err) < 0)
        return stop_run_explain_unreachable(handle, err);
    bool failed =
        (handle->holds_local_files || key) && kill_and_return_items(client, &key, err) < 0;
    if (key && !force) {
        err->kind = ERR_SYSTEM;
        return error_wrap(
            err, "%s is kept, since it could not give its items back (--force removes it anyway)",
            client->name);
    }
    if (handle->holds_local_files && (failed || client_call(client, "quit", NULL, err) < 0) &&
        (err->kind == ERR_CONFLICT || err->kind == ERR_TRANSIENT))
        return -1;
    if (key)
        terminal_print_notice(STYLE_YELLOW,
                              "warning: ", "any items that %s held stay in Redis, in the hash %s",
                              client->name, key);
    client_disconnect(client);
    if (handle->ops->remove(handle, err) < 0)
        return -1;
    rerun_folder_remove_all(handle->stored_name);
    return 0;
}
