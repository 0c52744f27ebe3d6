#include "client/stop_run.h"

#include "base/clock.h"
#include "cli/view/task_text.h"

#define WAIT_MS (5 * SECOND_MS)

static int ask_to_stop(struct client *client, bool now, bool return_all, struct error *err)
{
    json_t *request = json_pack("{sb sb}", "now", now, "return_all", return_all);
    client->handle->kills_frozen = now;
    return client_call_to_start(client, "stop", request, NULL, err);
}

int halt_ask(struct client *client, bool now, struct error *err)
{
    return ask_to_stop(client, now, false, err);
}

static int stop_and_wait(struct client *client, bool now, bool return_all, struct error *err)
{
    int64_t version = 0;
    for (bool ask = true;; ask = json_get_bool(client->answer, "orphaned")) {
        if ((ask && ask_to_stop(client, now, return_all, err) < 0) ||
            client_watch(client, &version, WAIT_MS, -1, err) < 0)
            return -1;
        if (!status_is_active(client_status(client)) && !json_get_bool(client->answer, "orphaned"))
            return 0;
    }
}

int halt_and_wait(struct client *client, bool now, struct error *err)
{
    return stop_and_wait(client, now, false, err);
}

static int offer_to_forget(const struct run_handle *handle, struct error *err)
{
    struct error cause = *err;
    return error_set(
        err, cause.kind,
        "%s. If its cluster or namespace is gone for good, deleting %s forgets the run",
        cause.message, handle->dir);
}

static int read_holding(struct run_handle *handle, char **key, struct error *err)
{
    AUTO_JSON json_t *summary = NULL;
    if (handle->ops->read_summary(handle, &summary, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    xstrset(key, json_get_text(summary, "holding"));
    return 0;
}

/* Gives the key under which Redis may still hold items, and in `err` why. */
static int bring_to_rest(struct client *client, char **key, struct error *err)
{
    if (stop_and_wait(client, true, true, err) < 0)
        return -1;
    const char *reason = json_get_text(client_status(client), "reason");
    xstrset(key, json_get_text(client_status(client), "holding"));
    error_record(err, ERR_SYSTEM, "%s", reason ? reason : "Redis did not answer");
    return 0;
}

/* A run whose state is damaged or missing can still be removed, but not one of a newer drover. */
int halt_and_remove(struct client *client, bool force, struct error *err)
{
    struct run_handle *handle = client->handle;
    AUTO_FREE char *key = NULL;
    if (read_holding(handle, &key, err) < 0)
        return err->kind == ERR_CONFLICT || !handle->dir ? -1 : offer_to_forget(handle, err);
    bool failed = (handle->is_near || key) && bring_to_rest(client, &key, err) < 0;
    if (key && !force) {
        err->kind = ERR_SYSTEM;
        return error_wrap(
            err, "%s is kept, since it could not give its items back (--force removes it anyway)",
            client->name);
    }
    if (handle->is_near && (failed || client_call(client, "quit", NULL, err) < 0) &&
        (err->kind == ERR_CONFLICT || err->kind == ERR_TRANSIENT))
        return -1;
    if (key)
        terminal_say(STYLE_YELLOW,
                     "warning: ", "any items that %s held stay in Redis, in the hash %s",
                     client->name, key);
    client_hang_up(client);
    return handle->ops->remove(handle, err);
}
