#include "base/host_lock.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/fs.h"

/* The abstract socket namespace needs no shared folder, and no crash can leave a name stale. */
int host_lock_acquire(const char *name)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    char *path = address.sun_path + 1;
    snprintf(path, sizeof(address.sun_path) - 1, "drover/%s", name);
    socklen_t len = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(path);
    AUTO_FD int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && bind(fd, (struct sockaddr *)&address, len) == 0 ? fd_steal(&fd) : -1;
}
