#include "coordinator/listener.h"

#include <errno.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/socket.h"

#define PAUSE_MS 20

/* These are closed when descriptors run out, so that the run can stop and say why. */
#define RESERVED_FDS 6

struct listener {
    struct listener_config config;
    char *address;
    struct evconnlistener *accepter;
    struct event *pause;
    int reserved_fds[RESERVED_FDS];
};

static bool has_room(const struct listener *listener)
{
    const struct listener_config *config = &listener->config;
    return !config->has_room || config->has_room(config->peers->context);
}

static void pause_accepting(struct listener *listener)
{
    evconnlistener_disable(listener->accepter);
    evtimer_add(listener->pause, &(struct timeval){ .tv_usec = (suseconds_t)PAUSE_MS * 1000 });
}

static void on_pause_over(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct listener *listener = argument;
    if (has_room(listener))
        evconnlistener_enable(listener->accepter);
    else
        pause_accepting(listener);
}

static void on_accept(struct evconnlistener *accepter, evutil_socket_t fd, struct sockaddr *address,
                      int address_len, void *argument)
{
    (void)accepter;
    (void)address;
    (void)address_len;
    struct listener *listener = argument;
    peer_set_add(listener->config.peers, fd);
    if (!has_room(listener))
        pause_accepting(listener);
}

static void close_reserved_fds(struct listener *listener)
{
    for (size_t i = 0; i < RESERVED_FDS; i++)
        fd_close(&listener->reserved_fds[i]);
}

static void on_accept_error(struct evconnlistener *accepter, void *argument)
{
    (void)accepter;
    struct listener *listener = argument;
    int cause = errno;
    pause_accepting(listener);
    if (cause != EMFILE && cause != ENFILE)
        return;
    close_reserved_fds(listener);
    struct error err;
    error_record_errno(&err, cause, "the coordinator cannot take a connection");
    listener->config.on_exhausted(listener->config.peers->context, &err);
}

int listener_new(struct listener_config config, struct listener **out, struct error *err)
{
    int fd;
    if (socket_listen(config.address, &fd, err) < 0)
        return -1;
    struct event_base *events = config.peers->loop->events;
    struct listener *listener = xmalloc(sizeof(*listener));
    *listener = (struct listener){ config, .address = xstrdup(config.address) };
    listener->accepter = evconnlistener_new(events, on_accept, listener,
                                            LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    evconnlistener_set_error_cb(listener->accepter, on_accept_error);
    listener->pause = evtimer_new(events, on_pause_over, listener);
    for (size_t i = 0; i < RESERVED_FDS; i++)
        listener->reserved_fds[i] = open("/", O_PATH | O_CLOEXEC);
    *out = listener;
    return 0;
}

void listener_free(struct listener *listener)
{
    if (!listener)
        return;
    if (listener->address[0] == '/')
        unlink(listener->address);
    evconnlistener_free(listener->accepter);
    event_free(listener->pause);
    close_reserved_fds(listener);
    free(listener->address);
    free(listener);
}
