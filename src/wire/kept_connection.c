#include "wire/kept_connection.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/socket.h"

/* The idle socket waits as a message between the two ends of a socket pair, with the time at which
 * it was put back. */
struct kept_connection {
    struct tls *tls;
    int64_t max_idle_ms;
    int sending_end;
    int receiving_end;
};

int kept_connection_new(struct tls_client *client, int64_t max_idle_ms,
                        struct kept_connection **out, struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return error_errno(err, errno, "make a socket");
    AUTO(kept_connection_free) struct kept_connection *kept = xmalloc(sizeof(*kept));
    *kept = (struct kept_connection){ .max_idle_ms = max_idle_ms,
                                      .sending_end = ends[0],
                                      .receiving_end = ends[1] };
    if (tls_client_new_shared_end(client, &kept->tls, err) < 0)
        return -1;
    *out = STEAL(kept);
    return 0;
}

void kept_connection_free(struct kept_connection *kept)
{
    if (!kept)
        return;
    tls_client_free_shared_end(kept->tls);
    fd_close(&kept->sending_end);
    fd_close(&kept->receiving_end);
    free(kept);
}

bool kept_connection_take(struct kept_connection *kept, struct connection *connection)
{
    int64_t put_back_ms;
    AUTO_FD int fd = socket_receive_fd(kept->receiving_end, &put_back_ms, sizeof(put_back_ms));
    if (fd < 0 || clock_steady_ms() - put_back_ms >= kept->max_idle_ms)
        return false;
    connection_adopt(connection, fd_steal(&fd));
    connection_use_tls(connection, kept->tls);
    return true;
}

void kept_connection_use_tls(struct kept_connection *kept, struct connection *connection)
{
    tls_client_reset_shared_end(kept->tls);
    connection_use_tls(connection, kept->tls);
}

void kept_connection_put_back(struct kept_connection *kept, struct connection *connection)
{
    int64_t now_ms = clock_steady_ms();
    /* If this fails, the next child makes a new connection. */
    socket_send_fd(kept->sending_end, connection_pollfd(connection).fd, &now_ms, sizeof(now_ms));
    connection_close(connection);
}
