#include "client/pull/folder_download.h"

#include <inttypes.h>
#include <string.h>

#include "wire/dir_sync.h"

/* Enough to hide a distant cluster's delay, and so few bytes that sending them never blocks. */
#define REQUESTS_AHEAD 64

struct fetch {
    struct download **downloads;
    size_t count;
    const char *dir; /* NULL to fetch only listings */
    bool is_scratch;
};

static struct transfer request_for(const struct fetch *fetch, size_t index)
{
    const struct download *download = fetch->downloads[index];
    return (struct transfer){ .folder = download->folder,
                              .base = (int64_t)download->present,
                              .names = download->names,
                              .names_only = !fetch->dir,
                              .more = index + 1 < fetch->count };
}

static bool stays_inside(const char *path)
{
    AUTO_FREE char *padded = xasprintf("/%s/", path);
    return !strstr(padded, "//") && !strstr(padded, "/./") && !strstr(padded, "/../");
}

static int receive_listing(struct download *download, struct connection *connection,
                           struct error *err)
{
    if (dir_sync_receive_entries(connection, &download->tree, err) < 0)
        return -1;
    for (size_t i = 0; i < download->tree.len; i++)
        if (!stays_inside(download->tree.entries[i].path))
            return error_set(err, ERR_INVALID, "%s lies outside its folder",
                             download->tree.entries[i].path);
    return 0;
}

static int receive(const struct fetch *fetch, struct download *download,
                   struct connection *connection, struct error *err)
{
    if (!fetch->dir)
        return receive_listing(download, connection, err);
    AUTO_FREE char *root = xasprintf("%s/%s", fetch->dir, download->root);
    struct transfer_target target = { root, .durable = !fetch->is_scratch,
                                      .atomic_files = !fetch->is_scratch, .fails_at_once = true };
    return transfer_receive(connection, &target, err);
}

static int send_requests_ahead(const struct fetch *fetch, struct connection *connection,
                               size_t current, size_t *requested, struct error *err)
{
    for (; *requested < MIN(fetch->count, current + REQUESTS_AHEAD); ++*requested) {
        struct message next = { .type = MESSAGE_TRANSFER,
                                .transfer = request_for(fetch, *requested) };
        if (connection_send(connection, &next, err) < 0)
            return -1;
    }
    return 0;
}

static int fetch_all(struct client *client, const struct fetch *fetch, struct error *err)
{
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    for (size_t i = 0, requested = 1; i < fetch->count; i++) {
        struct download *download = fetch->downloads[i];
        if ((i == 0 && client_transfer(client, request_for(fetch, 0), &connection, err) < 0) ||
            send_requests_ahead(fetch, &connection, i, &requested, err) < 0 ||
            (i > 0 && connection_expect(&connection, MESSAGE_TRANSFER, err) < 0) ||
            receive(fetch, download, &connection, err) < 0) {
            err->kind = ERR_SYSTEM;
            return download->folder.kind == FOLDER_SNAPSHOT
                       ? error_wrap(err, "pull the code")
                       : error_wrap(err, "pull %s", task_label(download->folder.task).text);
        }
    }
    return 0;
}

static int fetch_incomplete(struct client *client, struct downloads *downloads, struct fetch fetch,
                            struct error *err)
{
    for (size_t i = 0; i < downloads->len; i++)
        if (!downloads->items[i].is_complete)
            PUSH(fetch.downloads, fetch.count, &downloads->items[i]);
    int result = fetch_all(client, &fetch, err);
    free((void *)fetch.downloads);
    return result;
}

int folder_download_listings(struct client *client, struct downloads *downloads, struct error *err)
{
    return fetch_incomplete(client, downloads, (struct fetch){ 0 }, err);
}

int folder_download_files(struct client *client, struct downloads *downloads, const char *dir,
                          struct error *err)
{
    return fetch_incomplete(client, downloads, (struct fetch){ .dir = dir }, err);
}

int folder_download_scratch(struct client *client, struct downloads *downloads, const char *dir,
                            struct error *err)
{
    return fetch_incomplete(client, downloads, (struct fetch){ .dir = dir, .is_scratch = true },
                            err);
}

char *download_path(const struct download *download, const char *entry)
{
    return xasprintf("%s%s%s", download->root, *download->root ? "/" : "", entry);
}

void download_free(struct download *download)
{
    free(download->root);
    tree_free(&download->tree);
}

void downloads_free(struct downloads *downloads)
{
    for (size_t i = 0; i < downloads->len; i++)
        download_free(&downloads->items[i]);
    free(downloads->items);
}
