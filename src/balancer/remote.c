#include "balancer/remote.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/alloc.h"
#include "base/socket.h"

/* Accepted sockets inherit the option. */
static int without_timeout(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ 0 }, sizeof(int));
    return fd;
}

int remote_listen(int port, int *out, struct error *err)
{
    AUTO_FREE char *address = xasprintf(":%d", port);
    if (socket_listen(address, out, err) < 0)
        return -1;
    without_timeout(*out);
    return 0;
}

int remote_dial(const char *host, int port)
{
    AUTO_FREE char *address = xasprintf("%s:%d", host, port);
    struct error unreachable;
    int fd;
    return socket_dial(address, &fd, &unreachable) == 0 ? without_timeout(fd) : -1;
}
