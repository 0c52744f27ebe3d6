#include "client/all_run_statuses.h"

#include <string.h>

#include "client/client_queries.h"
#include "platform/run_origin.h"
#include "term/terminal.h"

void all_run_statuses_free(struct all_run_statuses *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        run_status_free(&listing->statuses[i]);
    free(listing->statuses);
    stored_status_scan_free(&listing->scan);
}

static int ask_coordinator(struct client *client, struct run_status *status, struct error *err)
{
    if (client_get_status(client, status, err) == 0)
        return 0;
    return stored_status_explain_absence(client->handle, status) ? 0 : -1;
}

static int read_status(struct all_run_statuses *listing, struct client *client,
                       struct run_status *status, struct error *err)
{
    int is_stored = stored_status_scan_read(&listing->scan, client->handle, status, err);
    return is_stored == 0 ? ask_coordinator(client, status, err) : is_stored;
}

static void describe_unreadable(const struct run_handle *handle, const struct error *cause,
                                struct run_status *status)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct run_placeholder placeholder = {
        .state = cause->kind == ERR_DAMAGED ? "damaged" : "frozen",
        .reason = cause->message,
        .created = handle->dir ? run_origin_read(&arena, handle->dir).created : NULL,
        .gpus = NULL_INT,
    };
    stored_status_make_up(handle, placeholder, status);
}

/* The table has no room to say what is wrong with a run that no coordinator drives. */
static void warn_if_undriven(const struct client *client, const struct run_status *status)
{
    const char *why = status->reason ? status->reason : status->service.problem;
    if (why && (!status->kind_name || json_get_bool(client->answer, "orphaned")))
        terminal_print_notice(STYLE_YELLOW, "warning: ", "%s: %s", client->name, why);
}

static void add_run(void *context, struct run_handle *handle)
{
    struct all_run_statuses *listing = context;
    AUTO(client_close) struct client *client = client_new(handle);
    struct run_status status = { 0 };
    struct error err;
    handle->connect_wait = CONNECT_WAIT_NONE;
    if (read_status(listing, client, &status, &err) >= 0) {
        warn_if_undriven(client, &status);
        if (status.manifests_refusal)
            terminal_print_notice(STYLE_YELLOW, "warning: ", "%s: %s", client->name,
                                  status.manifests_refusal);
        PUSH(listing->statuses, listing->count, status);
        return;
    }
    if (err.kind == ERR_DAMAGED || err.kind == ERR_UNRESPONSIVE) {
        describe_unreadable(handle, &err, &status);
        PUSH(listing->statuses, listing->count, status);
    } else {
        run_status_free(&status);
    }
    listing->unread++;
    terminal_print_notice(STYLE_YELLOW, "warning: ", "%s: %s", client->name, err.message);
}

static const char *created_of(const struct run_status *run)
{
    return run->created ? run->created : "";
}

static int newest_first(const void *a, const void *b)
{
    return strcmp(created_of(b), created_of(a));
}

int all_run_statuses_read(const char *on, struct all_run_statuses *listing, struct error *err)
{
    if (run_handle_each(on, add_run, listing, err) < 0)
        return -1;
    if (listing->count > 0)
        qsort(listing->statuses, listing->count, sizeof(struct run_status), newest_first);
    return 0;
}
