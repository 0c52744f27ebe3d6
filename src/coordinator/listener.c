#include "coordinator/peer.h"

#include <errno.h>
#include <event2/listener.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/socket.h"
#include "platform/fd_budget.h"

#define PAUSE_MS 20

/* Given up when descriptors run out, so that the run can stop and say why. */
#define SPARE_DESCRIPTORS 6

struct listener {
    struct coordinator *coordinator;
    const struct peer_handler *handler;
    struct evconnlistener *accepter;
    struct event *pause;
    char *address;
    int spares[SPARE_DESCRIPTORS];
};

/* A connection that has yet to say hello may be a transfer. One that does not fit waits in the
 * kernel's queue. */
static bool has_room(const struct listener *listener)
{
    const struct coordinator *coordinator = listener->coordinator;
    if (!listener->handler->is_public)
        return true;
    int64_t needed = (int64_t)(coordinator->transfer_job_count + 1) * FD_BUDGET_PER_TRANSFER;
    for (size_t i = 0; i < coordinator->peer_count; i++) {
        const struct peer *peer = coordinator->peers[i];
        if (peer->handler->is_public && !peer->closed)
            needed += peer->worker ? 1 : FD_BUDGET_PER_TRANSFER;
    }
    return needed <= MAX(fd_budget_for_agents(), FD_BUDGET_PER_TRANSFER);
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
    peer_new(listener->coordinator, listener->handler, fd);
    if (!has_room(listener))
        pause_accepting(listener);
}

static void close_spares(struct listener *listener)
{
    for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
        fd_close(&listener->spares[i]);
}

static void on_accept_error(struct evconnlistener *accepter, void *argument)
{
    (void)accepter;
    struct listener *listener = argument;
    struct coordinator *coordinator = listener->coordinator;
    int cause = errno;
    pause_accepting(listener);
    if (cause != EMFILE && cause != ENFILE)
        return;
    close_spares(listener);
    struct error err;
    error_record_errno(&err, cause, "the coordinator cannot take a connection");
    if (coordinator->backend)
        engine_halt(&coordinator->engine, RUN_STOPPED, err.message, STOP_GRACE_MS);
}

int listener_new(struct coordinator *coordinator, const char *address,
                 const struct peer_handler *handler, struct listener **out, struct error *err)
{
    int fd;
    if (socket_listen(address, &fd, err) < 0)
        return -1;
    struct listener *listener = xmalloc(sizeof(*listener));
    *listener = (struct listener){ coordinator, handler, .address = xstrdup(address) };
    listener->accepter = evconnlistener_new(coordinator->events, on_accept, listener,
                                            LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    evconnlistener_set_error_cb(listener->accepter, on_accept_error);
    listener->pause = evtimer_new(coordinator->events, on_pause_over, listener);
    for (size_t i = 0; i < SPARE_DESCRIPTORS; i++)
        listener->spares[i] = open("/", O_PATH | O_CLOEXEC);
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
    close_spares(listener);
    free(listener->address);
    free(listener);
}
