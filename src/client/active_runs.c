#include "client/active_runs.h"

#include "base/text.h"

void active_runs_free(struct active_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        client_close(runs->clients[i]);
    free(runs->clients);
    free(runs->resolved_name);
    stored_status_scan_free(&runs->stored);
    strlist_free(&runs->errors);
}

static void add_if_active(void *context, struct run_handle *handle)
{
    struct active_runs *runs = context;
    AUTO(client_close) struct client *client = client_new(handle);
    AUTO(run_status_free) struct run_status stored = { 0 };
    struct error err;
    for (size_t i = 0; i < runs->count; i++)
        if (text_equal(runs->clients[i]->name, client->name))
            return;
    handle->connect_wait = CONNECT_WAIT_NONE;
    handle->never_starts_coordinator = true;
    int is_stored = stored_status_scan_read(&runs->stored, handle, &stored, &err);
    if (is_stored < 0)
        strlist_addf(&runs->errors, "%s: %s", client->name, err.message);
    else if (!is_stored)
        PUSH(runs->clients, runs->count, STEAL(client));
}

int active_runs_scan(struct active_runs *runs, struct error *err)
{

    stored_status_scan_free(&runs->stored);
    strlist_free(&runs->errors);
    if (!runs->run)
        return run_handle_each(runs->on, add_if_active, runs, err);
    struct run_handle *handle;
    struct run_query query = { runs->resolved_name ? runs->resolved_name : runs->run, runs->on,
                               .match = runs->resolved_name ? RUN_MATCH_EXACT : RUN_MATCH_NEWEST };
    if (run_handle_resolve(&query, &handle, err) < 0)
        return -1;
    xstrset(&runs->resolved_name, handle->name);
    add_if_active(runs, handle);
    return 0;
}

void status_list_free(struct status_list *statuses)
{
    for (size_t i = 0; i < statuses->len; i++)
        run_status_free(&statuses->items[i]);
    free(statuses->items);
}

struct status_list active_runs_poll(struct active_runs *runs)
{
    struct status_list statuses = { 0 };
    for (size_t i = 0; i < runs->count; i++) {
        AUTO(client_close) struct client *client = runs->clients[i];
        struct run_status status = { 0 };
        struct error err;
        if (client_get_status(client, &status, &err) < 0) {
            strlist_addf(&runs->errors, "%s: %s", client->name, err.message);
        } else if (run_status_is_active(&status)) {
            runs->clients[statuses.len] = STEAL(client);
            PUSH(statuses.items, statuses.len, status);
        } else {
            run_status_free(&status);
        }
    }
    runs->count = statuses.len;
    return statuses;
}
