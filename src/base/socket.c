#include "base/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"

#define CONNECT_MS 3000

/* Keepalive settings. A peer whose node has died never closes the connection. */
#define PROBE_EVERY_S 10
#define DEAD_AFTER_MS 60000

static int new_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static bool listen_or_connect(int fd, const void *address, socklen_t len, bool listening)
{
    if (listening)
        return bind(fd, address, len) == 0 && listen(fd, SOMAXCONN) == 0;
    return connect(fd, address, len) == 0 || errno == EINPROGRESS;
}

/* sun_path holds only 107 bytes, so a longer path goes through a descriptor for its folder. */
static int open_unix(const char *path, bool listening)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    AUTO_FD int folder_fd = -1;
    const char *slash = strrchr(path, '/');
    if (strlen(path) < sizeof(address.sun_path) || !slash) {
        snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
    } else {
        AUTO_FREE char *folder = xstrndup(path, (size_t)(slash - path));
        folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder_fd < 0)
            return -1;
        snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d%s", folder_fd,
                 slash);
    }
    if (listening)
        unlink(path);
    AUTO_FD int fd = new_socket(AF_UNIX);
    return fd >= 0 && listen_or_connect(fd, &address, sizeof(address), listening) ? fd_steal(&fd)
                                                                                  : -1;
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof(value));
}

/* Accepted sockets inherit these options. */
static int open_ip(const char *ip, uint16_t port, bool listening)
{
    struct sockaddr_in ipv4 = { .sin_family = AF_INET, .sin_port = htons(port) };
    struct sockaddr_in6 ipv6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
    bool is_ipv6 = inet_pton(AF_INET6, ip, &ipv6.sin6_addr) == 1;
    if (!is_ipv6 && inet_pton(AF_INET, ip, &ipv4.sin_addr) != 1) {
        errno = EINVAL;
        return -1;
    }
    AUTO_FD int fd = new_socket(is_ipv6 ? AF_INET6 : AF_INET);
    if (fd < 0)
        return -1;
    if (is_ipv6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, listening);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_EVERY_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_EVERY_S);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_AFTER_MS);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    bool ready = is_ipv6 ? listen_or_connect(fd, &ipv6, sizeof(ipv6), listening)
                         : listen_or_connect(fd, &ipv4, sizeof(ipv4), listening);
    return ready ? fd_steal(&fd) : -1;
}

bool socket_is_unix(const char *address)
{
    return address[0] == '/' || !strchr(address, ':');
}

static int open_socket(const char *address, bool listening)
{
    if (socket_is_unix(address))
        return open_unix(address, listening);
    const char *colon = strrchr(address, ':');
    uint16_t port = (uint16_t)strtol(colon + 1, NULL, 10);
    AUTO_FREE char *ip = xstrndup(address, (size_t)(colon - address));
    if (*ip)
        return open_ip(ip, port, listening);
    int fd = open_ip("::", port, listening);
    return fd >= 0 ? fd : open_ip("0.0.0.0", port, listening);
}

int socket_listen(const char *address, int *out, struct error *err)
{
    int fd = open_socket(address, true);
    if (fd < 0)
        return error_errno(err, errno, "listen on %s", address);
    *out = fd;
    return 0;
}

int socket_dial(const char *address, int *out, struct error *err)
{
    int fd = open_socket(address, false);
    if (fd < 0)
        return error_errno(err, errno, "connect to %s", address);
    *out = fd;
    return 0;
}

bool socket_is_connected(int fd)
{
    struct sockaddr_storage peer;
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) == 0;
}

int socket_connect(const char *address, int *out, struct error *err)
{
    AUTO_FD int fd = -1;
    if (socket_dial(address, &fd, err) < 0)
        return -1;
    if (poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, CONNECT_MS) <= 0 || !socket_is_connected(fd))
        return error_set(err, ERR_TRANSIENT, "connect to %s: nothing answers", address);
    socket_set_blocking(fd, 0);
    *out = fd_steal(&fd);
    return 0;
}

void socket_set_blocking(int fd, int64_t timeout_ms)
{
    struct timeval timeout = { timeout_ms / SECOND_MS, timeout_ms % SECOND_MS * 1000 };
    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

union fd_control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static struct msghdr fd_message(struct iovec *data, union fd_control *control)
{
    return (struct msghdr){
        .msg_iov = data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(*control)
    };
}

bool socket_send_fd(int socket, int fd, const void *data, size_t len)
{
    union fd_control control = { .bytes = { 0 } };
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    control.header.cmsg_len = CMSG_LEN(sizeof(fd));
    memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
    struct iovec bytes = { (void *)data, len };
    struct msghdr message = fd_message(&bytes, &control);
    return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

int socket_receive_fd(int socket, void *data, size_t len)
{
    union fd_control control = { .bytes = { 0 } };
    struct iovec bytes = { data, len };
    struct msghdr message = fd_message(&bytes, &control);
    int fd = -1;
    if (recvmsg(socket, &message, MSG_CMSG_CLOEXEC) > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
    return fd;
}
