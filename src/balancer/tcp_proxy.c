#include "balancer/tcp_proxy.h"

#include <errno.h>
#include <event2/event_struct.h>
#include <sys/socket.h>
#include <unistd.h>

#include "balancer/loopback.h"
#include "balancer/remote.h"
#include "base/buf.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/socket.h"

/* A replica with a full backlog drops the SYN instead of refusing. This allows one
 * retransmission. */
#define CONNECT_TIMEOUT_MS 1500

/* After one side stops accepting data, how long its remaining output may take to reach the
 * other. */
#define LINGER_MS (2 * SECOND_MS)

/* Held clients go to a replica a few at a time, since many servers have a backlog of only 5. */
#define RELEASED_AT_ONCE 4
#define RELEASE_EVERY_MS 2

/* One direction of a connection. It waits to write while it has unsent bytes, and else to read. */
struct flow {
    struct proxy_connection *connection;
    int from;
    int to;
    struct event event;
    struct buf unsent;
    bool ended;
};

struct proxy_connection {
    struct tcp_proxy *proxy;
    int client_fd;
    int replica_fd;
    struct replica_address address; /* the replica whose count includes this connection */
    int64_t arrived_ms;
    TAILQ_ENTRY(proxy_connection) queue; /* used while it is held */
    struct event wait;                   /* for a replica to accept, or for LINGER_MS */
    struct flow request;
    struct flow response;
    bool broken; /* both sides are reset when it ends */
};

void tcp_proxy_set_timer(struct event *timer, int64_t after_ms)
{
    event_add(timer, &(struct timeval){ after_ms / SECOND_MS, after_ms % SECOND_MS * 1000 });
}

static void cancel(struct event *event)
{
    if (event_initialized(event))
        event_del(event);
}

static void release_replica(struct proxy_connection *connection)
{
    if (connection->address.port)
        replica_pool_release(&connection->proxy->replicas, connection->address);
    connection->address.port = 0;
}

static void finish(struct proxy_connection *connection)
{
    cancel(&connection->wait);
    cancel(&connection->request.event);
    cancel(&connection->response.event);
    if (connection->broken) {
        loopback_abort(connection->client_fd);
        loopback_abort(connection->replica_fd);
    }
    fd_close(&connection->client_fd);
    fd_close(&connection->replica_fd);
    release_replica(connection);
    buf_free(&connection->request.unsent);
    buf_free(&connection->response.unsent);
    connection->proxy->count--;
    free(connection);
}

static void abort_connection(struct proxy_connection *connection)
{
    connection->broken = true;
    finish(connection);
}

/* Calls `next` when `fd` is writable or the time is up. With an `fd` of -1 it only waits for the
 * time. */
static void wait_then(struct proxy_connection *connection, int fd, int64_t longest_ms,
                      event_callback_fn next)
{
    event_assign(&connection->wait, connection->proxy->events, fd, fd < 0 ? 0 : EV_WRITE, next,
                 connection);
    tcp_proxy_set_timer(&connection->wait, longest_ms);
}

static void on_linger_timeout(evutil_socket_t fd, short what, void *connection)
{
    (void)fd;
    (void)what;
    finish(connection);
}

/* A side that stops accepting data may have sent the reason first, as a server does when it refuses
 * an upload. */
static void end_flow(struct flow *flow, bool refused)
{
    struct proxy_connection *connection = flow->connection;
    flow->ended = true;
    connection->broken |= refused;
    event_del(&flow->event);
    if (connection->request.ended && connection->response.ended)
        finish(connection);
    else if (refused)
        wait_then(connection, -1, LINGER_MS, on_linger_timeout);
    else
        shutdown(flow->to, SHUT_WR);
}

static void on_readable(evutil_socket_t fd, short what, void *argument);
static void on_writable(evutil_socket_t fd, short what, void *argument);

static void watch(struct flow *flow)
{
    struct event_base *events = flow->connection->proxy->events;
    cancel(&flow->event);
    if (flow->unsent.len > 0)
        event_assign(&flow->event, events, flow->to, EV_WRITE | EV_PERSIST, on_writable, flow);
    else
        event_assign(&flow->event, events, flow->from, EV_READ | EV_PERSIST, on_readable, flow);
    event_add(&flow->event, NULL);
}

/* Returns how much the socket took, or -1 if it never will take more. */
static ssize_t try_send(int fd, const char *data, size_t len)
{
    ssize_t sent = send(fd, data, len, MSG_NOSIGNAL);
    return sent < 0 && errno == EAGAIN ? 0 : sent;
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct flow *flow = argument;
    ssize_t sent = try_send(fd, flow->unsent.data, flow->unsent.len);
    if (sent < 0) {
        end_flow(flow, true);
    } else if ((size_t)sent < flow->unsent.len) {
        buf_drop(&flow->unsent, (size_t)sent);
    } else {
        buf_free(&flow->unsent);
        watch(flow);
    }
}

static void forward(struct flow *flow, const char *data, size_t len)
{
    ssize_t sent = try_send(flow->to, data, len);
    if (sent < 0) {
        end_flow(flow, true);
    } else if ((size_t)sent < len) {
        buf_add(&flow->unsent, data + sent, len - (size_t)sent);
        watch(flow);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct flow *flow = argument;
    struct proxy_connection *connection = flow->connection;
    char *chunk = connection->proxy->chunk;
    ssize_t got = recv(fd, chunk, sizeof(connection->proxy->chunk), 0);
    if (got > 0) {
        forward(flow, chunk, (size_t)got);
    } else if (got == 0) {
        if (flow == &connection->response)
            release_replica(connection); /* A pooled client may not close for hours. */
        end_flow(flow, false);
    } else if (errno != EAGAIN) {
        abort_connection(connection);
    }
}

static void start_flows(struct proxy_connection *connection)
{
    connection->request =
        (struct flow){ connection, .from = connection->client_fd, .to = connection->replica_fd };
    connection->response =
        (struct flow){ connection, .from = connection->replica_fd, .to = connection->client_fd };
    watch(&connection->request);
    watch(&connection->response);
}

static void skip_replica(struct proxy_connection *connection)
{
    replica_pool_mark_failed(&connection->proxy->replicas, connection->address, clock_steady_ms());
    release_replica(connection);
    fd_close(&connection->replica_fd);
}

static int dial(const struct replica_address *address)
{
    return *address->host ? remote_dial(address->host, address->port)
                          : loopback_dial(address->port, address->ipv6);
}

static void on_dialled(evutil_socket_t fd, short what, void *argument);

/* Returns false if no replica can be tried now. */
static bool connect_to_replica(struct proxy_connection *connection)
{
    struct replica_pool *replicas = &connection->proxy->replicas;
    int64_t now_ms = clock_steady_ms();
    while ((connection->address = replica_pool_take(replicas, now_ms)).port &&
           (connection->replica_fd = dial(&connection->address)) < 0)
        skip_replica(connection);
    if (!connection->address.port)
        return false;
    if (socket_is_connected(connection->replica_fd)) /* as is usual on loopback */
        start_flows(connection);
    else
        wait_then(connection, connection->replica_fd, CONNECT_TIMEOUT_MS, on_dialled);
    return true;
}

/* A client that comes back from a failed try takes its old place. */
static void hold(struct proxy_connection *connection)
{
    struct tcp_proxy *proxy = connection->proxy;
    struct proxy_connection *later = TAILQ_FIRST(&proxy->held);
    while (later && later->arrived_ms <= connection->arrived_ms)
        later = TAILQ_NEXT(later, queue);
    if (later)
        TAILQ_INSERT_BEFORE(later, connection, queue);
    else
        TAILQ_INSERT_TAIL(&proxy->held, connection, queue);
    proxy->held_count++;
    if (connection == TAILQ_FIRST(&proxy->held))
        tcp_proxy_review_held(proxy);
}

static void unhold(struct proxy_connection *connection)
{
    TAILQ_REMOVE(&connection->proxy->held, connection, queue);
    connection->proxy->held_count--;
}

static void on_dialled(evutil_socket_t fd, short what, void *argument)
{
    (void)what;
    struct proxy_connection *connection = argument;
    if (socket_is_connected(fd)) {
        start_flows(connection);
        return;
    }
    skip_replica(connection);
    hold(connection);
}

/* Returns how long the clients that are still held can be left alone. */
static int64_t release_held(struct tcp_proxy *proxy)
{
    int released = 0;
    for (struct proxy_connection *oldest; (oldest = TAILQ_FIRST(&proxy->held));) {
        int64_t left_ms = oldest->arrived_ms + proxy->wait_ms - clock_steady_ms();
        if (left_ms <= 0) {
            unhold(oldest);
            abort_connection(oldest);
            proxy->expired++;
        } else if (replica_pool_count_ready(&proxy->replicas) == 0) {
            return left_ms;
        } else if (released++ == RELEASED_AT_ONCE) {
            return RELEASE_EVERY_MS;
        } else if (connect_to_replica(oldest)) {
            unhold(oldest);
        } else {
            return REPLICA_POOL_RETRY_MS;
        }
    }
    return NEVER_MS;
}

static void on_held_timer(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct tcp_proxy *proxy = argument;
    int64_t after_ms = release_held(proxy);
    if (after_ms != NEVER_MS)
        tcp_proxy_set_timer(proxy->held_timer, after_ms);
}

void tcp_proxy_review_held(struct tcp_proxy *proxy)
{
    tcp_proxy_set_timer(proxy->held_timer, 0);
}

void tcp_proxy_accept(struct tcp_proxy *proxy, int client_fd)
{
    struct proxy_connection *connection = xmalloc(sizeof(*connection));
    *connection = (struct proxy_connection){
        .proxy = proxy, .client_fd = client_fd, .replica_fd = -1, .arrived_ms = clock_steady_ms()
    };
    proxy->count++;
    proxy->arrived++;
    if (!connect_to_replica(connection))
        hold(connection);
}

void tcp_proxy_init(struct tcp_proxy *proxy, struct event_base *events, int64_t wait_ms)
{
    *proxy = (struct tcp_proxy){ .events = events,
                                 .wait_ms = wait_ms,
                                 .held_timer = evtimer_new(events, on_held_timer, proxy) };
    TAILQ_INIT(&proxy->held);
}

void tcp_proxy_free(struct tcp_proxy *proxy)
{
    event_free(proxy->held_timer);
    replica_pool_free(&proxy->replicas);
}
