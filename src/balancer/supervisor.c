#include "balancer/supervisor.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "balancer/balancer.h"
#include "balancer/loopback.h"
#include "balancer/remote.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/procfs.h"
#include "base/self_exe.h"
#include "base/socket.h"
#include "base/spawn.h"
#include "base/text.h"

/* Environment variables that identify a balancer's process. */
#define RUN_MARKER "_DROVER_BALANCER=%s"
#define PORT_MARKER "_DROVER_BALANCER_PORT=%d"

#define SOCKET_PATH "%s/balancer-%d.sock"

#define RESTART_MS 250
#define KILL_TIMEOUT_MS SECOND_MS

struct supervisor {
    int port;
    struct strlist command;
    bool is_public;
    int64_t wait_ms;
    char *socket_path;
    char *run_marker;
    char *port_marker;
    char *orders; /* the line to send to the balancer; NULL if none should run */
    bool closed;
    int fd;                 /* connected to a balancer that has been sent `orders`, or -1 */
    struct event *readable; /* watches `fd`, or NULL */
    struct evbuffer *input;
    struct service_traffic traffic;
    int64_t start_after_ms;
    pid_t *children; /* balancers that may be this process's to reap */
    size_t child_count;
    char *error;
};

struct supervisor *supervisor_new(const struct supervisor_config *config)
{
    struct supervisor *supervisor = xmalloc(sizeof(*supervisor));
    *supervisor = (struct supervisor){
        .port = config->port,
        .is_public = config->is_public,
        .wait_ms = config->wait_ms,
        .socket_path = xasprintf(SOCKET_PATH, config->socket_dir, config->port),
        .run_marker = xasprintf(RUN_MARKER, config->run_id),
        .port_marker = xasprintf(PORT_MARKER, config->port),
        .fd = -1,
        .input = evbuffer_new(),
    };
    if (config->command)
        strlist_add_all(&supervisor->command, config->command);
    return supervisor;
}

static void reap(struct supervisor *supervisor)
{
    size_t kept = 0;
    for (size_t i = 0; i < supervisor->child_count; i++)
        if (waitpid(supervisor->children[i], NULL, WNOHANG) == 0)
            supervisor->children[kept++] = supervisor->children[i];
    supervisor->child_count = kept;
}

static void track_child(struct supervisor *supervisor, pid_t pid)
{
    for (size_t i = 0; i < supervisor->child_count; i++)
        if (supervisor->children[i] == pid)
            return;
    PUSH(supervisor->children, supervisor->child_count, pid);
}

/* Signals the run's balancers, except any that has `except_marker`. Returns how many were
 * signalled. */
static size_t signal_balancers(struct supervisor *supervisor, int number, const char *except_marker)
{
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++) {
        struct proc *proc = &table.procs[i];
        if (!proc_has_variable(proc->pid, supervisor->run_marker))
            continue;
        track_child(supervisor, proc->pid);
        proc->marked = !except_marker || !proc_has_variable(proc->pid, except_marker);
    }
    return proc_table_signal(&table, number);
}

static int listen_for_clients(const struct supervisor *supervisor, int *out, struct error *err)
{
    if (supervisor->is_public)
        return remote_listen(supervisor->port, out, err);
    *out = loopback_listen(supervisor->port);
    return *out < 0 ? error_errno(err, errno, "listen on 127.0.0.1:%d", supervisor->port) : 0;
}

/* The sockets are created here, so that a failure shows at once and nothing waits for the child. */
static int start_balancer(struct supervisor *supervisor, struct error *err)
{
    AUTO_FD int clients = -1;
    AUTO_FD int control = -1;
    if (listen_for_clients(supervisor, &clients, err) < 0 ||
        socket_listen(supervisor->socket_path, &control, err) < 0)
        return -1;
    AUTO_FD int file = open(supervisor->socket_path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return error_errno(err, errno, "open %s", supervisor->socket_path);

    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add_all(&argv, &supervisor->command);
    const char *program = argv.len > 0 ? argv.items[0] : self_command();
    if (argv.len == 0)
        strlist_add(&argv, "drover");
    strlist_add(&argv, BALANCER_MODE);
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add_environ(&env);
    strlist_putenv(&env, supervisor->run_marker);
    strlist_putenv(&env, supervisor->port_marker);
    const int fds[] = { clients, control, file };
    struct spawn spawn = {
        program, &argv, &env, -1, STDERR_FILENO, fds, .pass_len = ARRAY_LEN(fds)
    };
    pid_t pid;
    if (spawn_start(&spawn, &pid, err) < 0)
        return -1;
    track_child(supervisor, pid);
    return 0;
}

static void hang_up(struct supervisor *supervisor)
{
    if (supervisor->readable)
        event_free(STEAL(supervisor->readable));
    fd_close(&supervisor->fd);
    evbuffer_drain(supervisor->input, evbuffer_get_length(supervisor->input));
    supervisor->traffic = (struct service_traffic){ 0 };
}

static void take_report(struct service_traffic *traffic, char *line)
{
    int64_t report[BALANCER_REPORT_COUNT];
    for (size_t i = 0; i < BALANCER_REPORT_COUNT; i++)
        report[i] = strtoll(line, &line, 10);
    traffic->is_known = true;
    traffic->is_diverted = report[BALANCER_REPORT_READY] == 0;
    traffic->open = report[BALANCER_REPORT_OPEN];
    traffic->held = report[BALANCER_REPORT_HELD];
    traffic->arrived += report[BALANCER_REPORT_ARRIVED];
    traffic->expired += report[BALANCER_REPORT_EXPIRED];
}

static void read_reports(struct supervisor *supervisor)
{
    int got;
    while ((got = evbuffer_read(supervisor->input, supervisor->fd, -1)) > 0)
        for (char *line; (line = evbuffer_readln(supervisor->input, NULL, EVBUFFER_EOL_LF));
             free(line))
            take_report(&supervisor->traffic, line);
    if (got == 0 || errno != EAGAIN)
        hang_up(supervisor);
}

static void on_readable(evutil_socket_t fd, short what, void *supervisor)
{
    (void)fd;
    (void)what;
    read_reports(supervisor);
}

struct service_traffic supervisor_take_traffic(struct supervisor *supervisor,
                                               struct event_base *events)
{
    if (supervisor->fd >= 0 && !supervisor->readable) {
        supervisor->readable =
            event_new(events, supervisor->fd, EV_READ | EV_PERSIST, on_readable, supervisor);
        event_add(supervisor->readable, NULL);
    }
    struct service_traffic traffic = supervisor->traffic;
    supervisor->traffic.arrived = supervisor->traffic.expired = 0;
    return traffic;
}

/* After a partial write the balancer drops the line, and gets all of it on the next connection. */
static void send_orders(struct supervisor *supervisor)
{
    size_t len = strlen(supervisor->orders);
    if (send(supervisor->fd, supervisor->orders, len, MSG_NOSIGNAL) != (ssize_t)len)
        hang_up(supervisor);
}

static void connect_or_start(struct supervisor *supervisor)
{
    struct error err;
    supervisor->start_after_ms = clock_steady_ms() + RESTART_MS;
    xstrset(&supervisor->error, NULL);
    if (socket_dial(supervisor->socket_path, &supervisor->fd, &err) < 0 &&
        (start_balancer(supervisor, &err) < 0 ||
         socket_dial(supervisor->socket_path, &supervisor->fd, &err) < 0)) {
        supervisor->error = xasprintf("the balancer cannot %s", err.message);
        return;
    }
    send_orders(supervisor);
    signal_balancers(supervisor, SIGTERM, supervisor->port_marker);
}

void supervisor_check(struct supervisor *supervisor)
{
    reap(supervisor);
    if (supervisor->fd >= 0)
        read_reports(supervisor);
    if (supervisor->orders && supervisor->fd < 0 && clock_steady_ms() >= supervisor->start_after_ms)
        connect_or_start(supervisor);
}

void supervisor_serve(struct supervisor *supervisor, const struct replica_address *replicas,
                      size_t count)
{
    AUTO(buf_free) struct buf orders = { 0 };
    for (size_t i = 0; i < count; i++)
        buf_addf(&orders, "%s%s%d ", replicas[i].host, *replicas[i].host ? ":" : "",
                 replicas[i].port);
    if (supervisor->wait_ms)
        buf_addf(&orders, BALANCER_WAIT_WORD "%" PRId64, supervisor->wait_ms);
    buf_addc(&orders, '\n');
    supervisor->closed = false;
    if (!text_equal(supervisor->orders, orders.data)) {
        xstrset(&supervisor->orders, orders.data);
        if (supervisor->fd >= 0)
            send_orders(supervisor);
    }
    supervisor_check(supervisor);
}

static void disconnect(struct supervisor *supervisor)
{
    xstrset(&supervisor->orders, NULL);
    xstrset(&supervisor->error, NULL);
    hang_up(supervisor);
    supervisor->start_after_ms = 0;
}

void supervisor_close(struct supervisor *supervisor)
{
    if (supervisor->closed)
        return;
    supervisor->closed = true;
    disconnect(supervisor);
    signal_balancers(supervisor, SIGTERM, NULL);
}

const char *supervisor_error(const struct supervisor *supervisor)
{
    return supervisor->error;
}

void supervisor_kill(struct supervisor *supervisor)
{
    disconnect(supervisor);
    reap(supervisor);
    for (size_t i = 0; i < supervisor->child_count; i++)
        kill(supervisor->children[i], SIGKILL); /* It has no marker until after its exec. */
    bool any = signal_balancers(supervisor, SIGKILL, NULL) > 0 || supervisor->child_count > 0;
    int64_t deadline_ms = clock_steady_ms() + KILL_TIMEOUT_MS;
    while (any && (supervisor->child_count > 0 || loopback_probe(supervisor->port) == EADDRINUSE) &&
           clock_steady_ms() < deadline_ms) {
        clock_sleep_ms(1);
        reap(supervisor);
    }
    unlink(supervisor->socket_path);
}

void supervisor_free(struct supervisor *supervisor)
{
    if (!supervisor)
        return;
    disconnect(supervisor);
    reap(supervisor);
    strlist_free(&supervisor->command);
    evbuffer_free(supervisor->input);
    free(supervisor->children);
    free(supervisor->socket_path);
    free(supervisor->run_marker);
    free(supervisor->port_marker);
    free(supervisor);
}

bool supervisor_finds_balancer(const char *run_dir, int port)
{
    if (run_dir) {
        AUTO_FREE char *path = xasprintf(SOCKET_PATH, run_dir, port);
        AUTO_FD int fd = -1;
        struct error err;
        return socket_dial(path, &fd, &err) == 0;
    }
    AUTO_FREE char *marker = xasprintf(PORT_MARKER, port);
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++)
        if (proc_has_variable(table.procs[i].pid, marker))
            return true;
    return false;
}
