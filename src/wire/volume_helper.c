#include "wire/volume_helper.h"

#include <errno.h>
#include <string.h>

#include "base/fs.h"
#include "base/procfs.h"
#include "base/socket.h"
#include "base/text.h"
#include "wire/dir_sync.h"

#define ACCEPT_TIMEOUT_MS (2 * MINUTE_MS)

/* Returns the real path of the longest prefix of the absolute `path` that exists. */
static char *resolve_existing(const char *path)
{
    AUTO_FREE char *part = xstrdup(path);
    char *real;
    while (!(real = realpath(part, NULL)) && strrchr(part, '/') != part)
        *strrchr(part, '/') = '\0';
    return real ? real : xstrdup("/");
}

static int resolve_path(const char *top, const struct volume_op *op, char **out, struct error *err)
{
    AUTO_FREE char *real_top = realpath(top, NULL);
    if (!real_top)
        return error_errno(err, errno, "open %s", top);
    AUTO_FREE char *path = xasprintf("%s/%s", real_top, op->path);
    AUTO_FREE char *framed = xasprintf("/%s/", op->path);
    AUTO_FREE char *real = resolve_existing(path);
    const char *rest = text_after(real, text_equal(real_top, "/") ? "" : real_top);
    if (strstr(framed, "/../") || !rest || (*rest && *rest != '/'))
        return error_set(err, ERR_INVALID, "%s leads out of the volume", op->path);
    if (op->kind == VOLUME_OP_REMOVE && strspn(framed, "./") == strlen(framed) &&
        !strstr(framed, "..."))
        return error_set(err, ERR_INVALID, "the whole volume cannot be removed");
    *out = STEAL(path);
    return 0;
}

static int serve_op(struct connection *connection, const char *top,
                    struct dir_sync_progress *progress, struct error *err)
{
    AUTO(dir_sync_source_free) struct dir_sync_source source = { 0 };
    AUTO_FREE char *path = NULL;
    struct message ready = message_reply(NULL);
    if (connection_send(connection, &ready, err) < 0 ||
        connection_expect(connection, MESSAGE_VOLUME_OP, err) < 0 ||
        resolve_path(top, &connection->message.volume_op, &path, err) < 0)
        return -1;
    switch (connection->message.volume_op.kind) {
    case VOLUME_OP_LIST:
        return dir_sync_scan(path, false, &source, err) < 0
                   ? -1
                   : dir_sync_send_listing(connection, &source, err);
    case VOLUME_OP_GET:
        return dir_sync_scan(path, true, &source, err) < 0
                   ? -1
                   : dir_sync_send(connection, &source, progress, err);
    case VOLUME_OP_PUT:
        return dir_sync_receive(connection, path, progress, err);
    case VOLUME_OP_REMOVE:
        break;
    }
    return fs_remove(path, err);
}

void volume_helper_serve(struct connection *connection, const char *top)
{
    struct dir_sync_progress progress = { 0 };
    struct error failure;
    struct error client_left;
    bool failed = serve_op(connection, top, &progress, &failure) < 0;
    connection->data_bytes = NULL;
    struct message reply = message_reply(failed ? &failure : NULL);
    if (connection_send(connection, &reply, &client_left) < 0)
        return;

    /* Closing with bytes unread would reset the connection, and the reply would be lost. */
    connection_await_close(connection);
}

int volume_helper_run(const char *address, const char *top, struct error *err)
{
    proc_exit_on_sigterm();
    AUTO_FD int listener = -1;
    if (socket_listen(address, &listener, err) < 0)
        return -1;
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    if (!connection_accept(&connection, listener, ACCEPT_TIMEOUT_MS))
        return error_set(err, ERR_SYSTEM, "no client came");
    fd_close(&listener);
    connection_set_timeout(&connection, TRANSFER_TIMEOUT_MS);
    volume_helper_serve(&connection, top);
    return 0;
}
