#include "balancer/balancer.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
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
#define CONTROL_FD (SPAWN_FIRST_FD + 1)
#define SOCKET_FILE_FD (SPAWN_FIRST_FD + 2)

#define WAIT_MS (30 * SECOND_MS)
#define PAUSE_MS 20
#define CHECK_MS SECOND_MS
#define REPORT_EVERY_MS 100
#define MAX_HELD 1024

/* Descriptors that are kept for the listeners, the supervisors and the event loop. */
#define RESERVED_FDS 24

struct balancer {
    struct tcp_proxy proxy;
    size_t max_connections;
    struct bufferevent **supervisors;
    size_t supervisor_count;
    bool draining;
    bool reports;
    int64_t reported[BALANCER_REPORT_COUNT]; /* with the counts of events set back to 0 */
    struct event *report;
    struct event *clients;
    struct event *control;
    struct event *pause;
    struct event *check;
    struct event *terminate;
};

DEFINE_AUTO(struct event_base, event_base_free)

static int accept_from(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* When no descriptors are left, or too many clients are held, new clients wait in the kernel's
 * backlog. */
static void on_client(evutil_socket_t listener, short what, void *argument)
{
    (void)what;
    struct balancer *balancer = argument;
    bool full = balancer->proxy.count >= balancer->max_connections ||
                balancer->proxy.held_count >= MAX_HELD;
    int fd = full ? -1 : accept_from(listener);
    if (fd >= 0) {
        tcp_proxy_accept(&balancer->proxy, fd);
    } else if (full || (errno != EAGAIN && errno != ECONNABORTED)) {
        event_del(balancer->clients);
        tcp_proxy_set_timer(balancer->pause, PAUSE_MS);
    }
}

static void on_paused(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    const struct balancer *balancer = argument;
    event_add(balancer->clients, NULL);
}

static void fill_report(const struct tcp_proxy *proxy, int64_t report[BALANCER_REPORT_COUNT])
{
    report[BALANCER_REPORT_READY] = replica_pool_count_ready(&proxy->replicas);
    report[BALANCER_REPORT_OPEN] =
        proxy->held_count + replica_pool_count_connections(&proxy->replicas);
    report[BALANCER_REPORT_HELD] = proxy->held_count;
    report[BALANCER_REPORT_ARRIVED] = proxy->arrived;
    report[BALANCER_REPORT_EXPIRED] = proxy->expired;
}

/* What happens while there is no supervisor, or it reads nothing, goes into a later report. */
static void on_report_due(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    struct balancer *balancer = argument;
    if (balancer->supervisor_count == 0)
        return;
    struct evbuffer *output =
        bufferevent_get_output(balancer->supervisors[balancer->supervisor_count - 1]);
    if (evbuffer_get_length(output) > 0)
        return;
    int64_t report[BALANCER_REPORT_COUNT];
    fill_report(&balancer->proxy, report);
    for (size_t i = 0; i < BALANCER_REPORT_COUNT; i++)
        evbuffer_add_printf(output, "%" PRId64 "%c", report[i],
                            i + 1 < BALANCER_REPORT_COUNT ? ' ' : '\n');
    balancer->proxy.arrived = balancer->proxy.expired = 0;
    fill_report(&balancer->proxy, balancer->reported);
}

/* The first client that is held wakes the service, so it is reported at once. */
static void report_changes(struct balancer *balancer)
{
    int64_t report[BALANCER_REPORT_COUNT];
    if (!balancer->reports || balancer->supervisor_count == 0)
        return;
    fill_report(&balancer->proxy, report);
    if (report[BALANCER_REPORT_HELD] > 0 && balancer->reported[BALANCER_REPORT_HELD] == 0)
        on_report_due(-1, 0, balancer);
    if (memcmp(report, balancer->reported, sizeof(report)) != 0 &&
        !evtimer_pending(balancer->report, NULL))
        tcp_proxy_set_timer(balancer->report, REPORT_EVERY_MS);
}

static int64_t usual_wait_ms(void)
{
    return test_override_int("BALANCER_WAIT_MS", WAIT_MS);
}

static void take_orders(struct balancer *balancer, const char *line)
{
    const char *wait = strstr(line, BALANCER_WAIT_WORD);
    replica_pool_set(&balancer->proxy.replicas, line);
    balancer->reports = wait != NULL;

    /* An update that ends a service's sleep must not cut short the wait of its clients. */
    if (wait)
        balancer->proxy.wait_ms = strtoll(wait + strlen(BALANCER_WAIT_WORD), NULL, 10);
    else if (balancer->proxy.held_count == 0)
        balancer->proxy.wait_ms = usual_wait_ms();
    tcp_proxy_review_held(&balancer->proxy);
    if (wait)
        on_report_due(-1, 0, balancer);
}

static void on_orders(struct bufferevent *supervisor, void *argument)
{
    struct balancer *balancer = argument;
    struct evbuffer *input = bufferevent_get_input(supervisor);
    for (char *line; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF)); free(line))
        take_orders(balancer, line);
}

static void on_supervisor_gone(struct bufferevent *supervisor, short what, void *argument)
{
    (void)what;
    struct balancer *balancer = argument;
    size_t i = 0;
    while (balancer->supervisors[i] != supervisor)
        i++;
    balancer->supervisors[i] = balancer->supervisors[--balancer->supervisor_count];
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
        bufferevent_socket_new(balancer->proxy.events, fd, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(supervisor, on_orders, NULL, on_supervisor_gone, balancer);
    bufferevent_enable(supervisor, EV_READ);
    PUSH(balancer->supervisors, balancer->supervisor_count, supervisor);
}

static void stop_listening(struct event *listener)
{
    event_del(listener);
    close(event_get_fd(listener));
}

static void start_draining(struct balancer *balancer)
{
    if (balancer->draining)
        return;
    balancer->draining = true;
    event_del(balancer->pause);
    stop_listening(balancer->control);
    stop_listening(balancer->clients);
    while (balancer->supervisor_count > 0)
        bufferevent_free(balancer->supervisors[--balancer->supervisor_count]);

    /* No replica can be added from now on. */
    bool has_replica = replica_pool_count_ready(&balancer->proxy.replicas) > 0;
    balancer->proxy.wait_ms = has_replica ? usual_wait_ms() : 0;
    tcp_proxy_review_held(&balancer->proxy);
}

static void on_terminate(evutil_socket_t number, short what, void *balancer)
{
    (void)number;
    (void)what;
    start_draining(balancer);
}

/* If the run's folder was deleted by hand, no command could ever stop this process. */
static void on_check(evutil_socket_t fd, short what, void *balancer)
{
    (void)fd;
    (void)what;
    struct stat file;
    if (fstat(SOCKET_FILE_FD, &file) == 0 && file.st_nlink == 0)
        start_draining(balancer);
}

/* Returns how many connections the raised limit allows. */
static size_t raise_fd_limit(void)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (MAX(limit.rlim_cur, RESERVED_FDS + 2) - RESERVED_FDS) / 2;
}

static bool is_listener(int fd)
{
    int listens = 0;
    getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) });
    return listens;
}

int balancer_run(struct error *err)
{
    if (!is_listener(CLIENTS_FD) || !is_listener(CONTROL_FD))
        return error_set(err, ERR_INVALID, "a service starts its own balancer; see `drover help`");
    prctl(PR_SET_NAME, "drover-balancer");
    signal(SIGPIPE, SIG_IGN);
    AUTO(event_base_free) struct event_base *events = event_base_new();
    if (!events)
        return error_errno(err, errno, "start the balancer");
    AUTO_FREE struct balancer *balancer = xmalloc(sizeof(*balancer));
    *balancer = (struct balancer){
        .max_connections = raise_fd_limit(),
        .clients = event_new(events, CLIENTS_FD, EV_READ | EV_PERSIST, on_client, balancer),
        .control = event_new(events, CONTROL_FD, EV_READ | EV_PERSIST, on_supervisor, balancer),
        .pause = evtimer_new(events, on_paused, balancer),
        .report = evtimer_new(events, on_report_due, balancer),
        .check = event_new(events, -1, EV_PERSIST, on_check, balancer),
        .terminate = evsignal_new(events, SIGTERM, on_terminate, balancer),
    };
    tcp_proxy_init(&balancer->proxy, events, usual_wait_ms());
    event_add(balancer->clients, NULL);
    event_add(balancer->control, NULL);
    event_add(balancer->terminate, NULL);
    tcp_proxy_set_timer(balancer->check, CHECK_MS);

    while (!balancer->draining || balancer->proxy.count > 0) {
        event_base_loop(events, EVLOOP_ONCE);
        report_changes(balancer);
    }

    event_free(balancer->clients);
    event_free(balancer->control);
    event_free(balancer->pause);
    event_free(balancer->report);
    event_free(balancer->check);
    event_free(balancer->terminate);
    free(balancer->supervisors);
    tcp_proxy_free(&balancer->proxy);
    return 0;
}
