#include "balancer/balancer.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "balancer/tcp_proxy.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/spawn.h"
#include "base/test_override.h"

#define CLIENTS_FD SPAWN_FIRST_FD
#define KEEPERS_FD (SPAWN_FIRST_FD + 1)
#define SOCKET_FILE_FD (SPAWN_FIRST_FD + 2)

#define WAIT_MS (30 * SECOND_MS)
#define PAUSE_MS 20
#define CHECK_MS SECOND_MS

/* For the listeners, the keepers and the loop. */
#define OWN_DESCRIPTORS 24

struct balancer {
    struct relays relays;
    size_t most_relays;
    struct bufferevent **links; /* to keepers */
    size_t link_count;
    bool leaving;
    struct event *clients;
    struct event *keepers;
    struct event *pause;
    struct event *check;
    struct event *terminate;
};

DEFINE_AUTO(struct event_base, event_base_free)

static int accept_from(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* Without descriptors for more, clients wait in the kernel's backlog. */
static void on_client(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct balancer *balancer = argument;
    bool full = balancer->relays.count >= balancer->most_relays;
    int fd = full ? -1 : accept_from(listener);
    if (fd >= 0) {
        relay_start(&balancer->relays, fd);
    } else if (full || (errno != EAGAIN && errno != ECONNABORTED)) {
        event_del(balancer->clients);
        relay_set_timer(balancer->pause, PAUSE_MS);
    }
}

static void on_paused(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    const struct balancer *balancer = argument;
    event_add(balancer->clients, NULL);
}

static void on_order(struct bufferevent *supervisor, void *argument)
{
    struct balancer *balancer = argument;
    struct evbuffer *input = bufferevent_get_input(supervisor);
    for (char *line; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF)); free(line))
        replica_pool_set(&balancer->relays.replicas, line);
}

static void on_supervisor_gone(struct bufferevent *supervisor, short what, void *argument)
{
    (void)what;
    struct balancer *balancer = argument;
    size_t i = 0;
    while (balancer->links[i] != supervisor)
        i++;
    balancer->links[i] = balancer->links[--balancer->link_count];
    bufferevent_free(supervisor);
}

static void on_supervisor(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct balancer *balancer = argument;
    int fd = accept_from(listener);
    if (fd < 0)
        return;
    struct bufferevent *supervisor =
        bufferevent_socket_new(balancer->relays.events, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(supervisor, on_order, NULL, on_supervisor_gone, balancer);
    bufferevent_enable(supervisor, EV_READ);
    PUSH(balancer->links, balancer->link_count, supervisor);
}

static void stop_listening(struct event *listener)
{
    event_del(listener);
    close(event_get_fd(listener));
}

static void leave(struct balancer *balancer)
{
    if (balancer->leaving)
        return;
    balancer->leaving = true;
    event_del(balancer->pause);
    stop_listening(balancer->keepers);
    stop_listening(balancer->clients);
    while (balancer->link_count > 0)
        bufferevent_free(balancer->links[--balancer->link_count]);
}

static void on_terminate(evutil_socket_t number, short what, void *balancer)
{
    (void)number;
    (void)what;
    leave(balancer);
}

/* No command can reach a run whose folder was deleted by hand. */
static void on_check(evutil_socket_t fd, short what, void *balancer)
{
    (void)fd;
    (void)what;
    struct stat file;
    if (fstat(SOCKET_FILE_FD, &file) == 0 && file.st_nlink == 0)
        leave(balancer);
}

static size_t make_room_for_relays(void)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (MAX(limit.rlim_cur, OWN_DESCRIPTORS + 2) - OWN_DESCRIPTORS) / 2;
}

static bool is_listener(int fd)
{
    int listens = 0;
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) });
    return listens;
}

int balancer_run(struct error *err)
{
    if (!is_listener(CLIENTS_FD) || !is_listener(KEEPERS_FD))
        return error_set(err, ERR_INVALID, "a service starts its own balancer; see `drover help`");
    prctl(PR_SET_NAME, "drover-balancer");
    AUTO(event_base_free) struct event_base *events = event_base_new();
    if (!events)
        return error_errno(err, errno, "start the balancer");
    AUTO_FREE struct balancer *balancer = xmalloc(sizeof(*balancer));
    *balancer = (struct balancer){
        .relays = { events, .wait_ms = test_override_int("BALANCER_WAIT_MS", WAIT_MS) },
        .most_relays = make_room_for_relays(),
        .clients = event_new(events, CLIENTS_FD, EV_READ | EV_PERSIST, on_client, balancer),
        .keepers = event_new(events, KEEPERS_FD, EV_READ | EV_PERSIST, on_supervisor, balancer),
        .pause = evtimer_new(events, on_paused, balancer),
        .check = event_new(events, -1, EV_PERSIST, on_check, balancer),
        .terminate = evsignal_new(events, SIGTERM, on_terminate, balancer),
    };
    event_add(balancer->clients, NULL);
    event_add(balancer->keepers, NULL);
    event_add(balancer->terminate, NULL);
    relay_set_timer(balancer->check, CHECK_MS);

    while (!balancer->leaving || balancer->relays.count > 0)
        event_base_loop(events, EVLOOP_ONCE);

    event_free(balancer->clients);
    event_free(balancer->keepers);
    event_free(balancer->pause);
    event_free(balancer->check);
    event_free(balancer->terminate);
    free(balancer->links);
    replica_pool_free(&balancer->relays.replicas);
    return 0;
}
