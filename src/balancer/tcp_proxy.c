#include "balancer/tcp_proxy.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <sys/socket.h>
#include <unistd.h>

#include "balancer/loopback.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/socket.h"

/* A replica whose backlog is full does not refuse. This allows for one repeat of the SYN. */
#define DIAL_MS 1500

/* How long the last words of a side that takes no more may be on their way to the other. */
#define STDERR_TAIL_MS (2 * SECOND_MS)

/* One direction. It waits to read, or, while it has bytes left over, to write. */
struct flow {
    struct relay *relay;
    int from;
    int to;
    struct event event;
    struct buf left_over;
    bool ended;
};

struct relay {
    struct relays *relays;
    int client_fd;
    int replica_fd;
    struct target target; /* the replica that counts this connection, if any does */
    int64_t give_up_ms;
    struct event wait; /* for a replica, for its answer, or for last words */
    struct flow request;
    struct flow response;
    bool broken; /* so both sides are reset */
};

void relay_set_timer(struct event *timer, int64_t after_ms)
{
    event_add(timer, &(struct timeval){ after_ms / SECOND_MS, after_ms % SECOND_MS * 1000 });
}

static void cancel(struct event *event)
{
    if (event_initialized(event))
        event_del(event);
}

static void release_replica(struct relay *relay)
{
    if (relay->target.port)
        replica_pool_release(&relay->relays->replicas, relay->target.port);
    relay->target.port = 0;
}

static void finish(struct relay *relay)
{
    cancel(&relay->wait);
    cancel(&relay->request.event);
    cancel(&relay->response.event);
    if (relay->broken) {
        loopback_abort(relay->client_fd);
        loopback_abort(relay->replica_fd);
    }
    fd_close(&relay->client_fd);
    fd_close(&relay->replica_fd);
    release_replica(relay);
    buf_free(&relay->request.left_over);
    buf_free(&relay->response.left_over);
    relay->relays->count--;
    free(relay);
}

static void break_off(struct relay *relay)
{
    relay->broken = true;
    finish(relay);
}

/* With -1 for `fd`, it waits only for the time to pass. */
static void wait_then(struct relay *relay, int fd, int64_t longest_ms, event_callback_fn next)
{
    event_assign(&relay->wait, relay->relays->events, fd, fd < 0 ? 0 : EV_WRITE, next, relay);
    relay_set_timer(&relay->wait, longest_ms);
}

static void on_stderr_tail_overdue(evutil_socket_t fd, short what, void *relay)
{
    (void)fd;
    (void)what;
    finish(relay);
}

/* A side that takes no more may have said why first, as a server does that refuses an upload. */
static void end_flow(struct flow *flow, bool refused)
{
    struct relay *relay = flow->relay;
    flow->ended = true;
    relay->broken |= refused;
    event_del(&flow->event);
    if (relay->request.ended && relay->response.ended)
        finish(relay);
    else if (refused)
        wait_then(relay, -1, STDERR_TAIL_MS, on_stderr_tail_overdue);
    else
        shutdown(flow->to, SHUT_WR);
}

static void on_readable(evutil_socket_t fd, short what, void *argument);
static void on_writable(evutil_socket_t fd, short what, void *argument);

static void watch(struct flow *flow)
{
    struct event_base *events = flow->relay->relays->events;
    cancel(&flow->event);
    if (flow->left_over.len > 0)
        event_assign(&flow->event, events, flow->to, EV_WRITE | EV_PERSIST, on_writable, flow);
    else
        event_assign(&flow->event, events, flow->from, EV_READ | EV_PERSIST, on_readable, flow);
    event_add(&flow->event, NULL);
}

/* Returns how much the socket took, or -1 if it never will take more. */
static ssize_t offer(int fd, const char *data, size_t len)
{
    ssize_t sent = send(fd, data, len, MSG_NOSIGNAL);
    return sent < 0 && errno == EAGAIN ? 0 : sent;
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct flow *flow = argument;
    ssize_t sent = offer(fd, flow->left_over.data, flow->left_over.len);
    if (sent < 0) {
        end_flow(flow, true);
    } else if ((size_t)sent < flow->left_over.len) {
        buf_drop(&flow->left_over, (size_t)sent);
    } else {
        buf_free(&flow->left_over);
        watch(flow);
    }
}

static void pass_on(struct flow *flow, const char *data, size_t len)
{
    ssize_t sent = offer(flow->to, data, len);
    if (sent < 0) {
        end_flow(flow, true);
    } else if ((size_t)sent < len) {
        buf_add(&flow->left_over, data + sent, len - (size_t)sent);
        watch(flow);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct flow *flow = argument;
    struct relay *relay = flow->relay;
    char *chunk = relay->relays->chunk;
    ssize_t got = recv(fd, chunk, sizeof(relay->relays->chunk), 0);
    if (got > 0) {
        pass_on(flow, chunk, (size_t)got);
    } else if (got == 0) {
        if (flow == &relay->response)
            release_replica(relay); /* A client's pool may not notice for hours. */
        end_flow(flow, false);
    } else if (errno != EAGAIN) {
        break_off(relay);
    }
}

static void join(struct relay *relay)
{
    relay->request = (struct flow){ relay, .from = relay->client_fd, .to = relay->replica_fd };
    relay->response = (struct flow){ relay, .from = relay->replica_fd, .to = relay->client_fd };
    watch(&relay->request);
    watch(&relay->response);
}

static void pass_over_replica(struct relay *relay)
{
    replica_pool_shun(&relay->relays->replicas, relay->target, clock_steady_ms());
    release_replica(relay);
    fd_close(&relay->replica_fd);
}

static void on_waited(evutil_socket_t fd, short what, void *argument);

static void seek_replica(struct relay *relay)
{
    int64_t now_ms = clock_steady_ms();
    if (now_ms > relay->give_up_ms) {
        break_off(relay);
        return;
    }
    while ((relay->target = replica_pool_take(&relay->relays->replicas, now_ms)).port &&
           (relay->replica_fd = loopback_dial(relay->target.port, relay->target.ipv6)) < 0)
        pass_over_replica(relay);
    if (!relay->target.port)
        wait_then(relay, -1, REPLICA_POOL_SHUN_MS, on_waited);
    else if (socket_is_connected(relay->replica_fd)) /* as is usual on loopback */
        join(relay);
    else
        wait_then(relay, relay->replica_fd, DIAL_MS, on_waited);
}

static void on_waited(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct relay *relay = argument;
    if (fd >= 0 && socket_is_connected(fd)) {
        join(relay);
        return;
    }
    if (fd >= 0)
        pass_over_replica(relay);
    seek_replica(relay);
}

void relay_start(struct relays *relays, int client_fd)
{
    struct relay *relay = xmalloc(sizeof(*relay));
    *relay = (struct relay){ relays, client_fd, .replica_fd = -1,
                             .give_up_ms = clock_steady_ms() + relays->wait_ms };
    relays->count++;
    seek_replica(relay);
}
