#include "balancer/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "balancer/balancer.h"
#include "balancer/loopback.h"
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
    char *socket_path;
    char *run_marker;
    char *port_marker;
    char *port_list; /* the line to send to the balancer; NULL if none should run */
    bool closed;
    int fd; /* connected to a balancer that has been sent `port_list`, or -1 */
    int64_t start_after_ms;
    pid_t *children; /* balancers that may be this process's to reap */
    size_t child_count;
    char *error;
};

struct supervisor *supervisor_new(const char *run_dir, const char *run_id, int port)
{
    struct supervisor *supervisor = xmalloc(sizeof(*supervisor));
    *supervisor = (struct supervisor){
        .port = port,
        .socket_path = xasprintf(SOCKET_PATH, run_dir, port),
        .run_marker = xasprintf(RUN_MARKER, run_id),
        .port_marker = xasprintf(PORT_MARKER, port),
        .fd = -1,
    };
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

/* The sockets are created here, so that a failure shows at once and nothing waits for the child. */
static int start_balancer(struct supervisor *supervisor, struct error *err)
{
    AUTO_FD int clients = loopback_listen(supervisor->port);
    if (clients < 0)
        return error_errno(err, errno, "listen on 127.0.0.1:%d", supervisor->port);
    AUTO_FD int control = -1;
    if (socket_listen(supervisor->socket_path, &control, err) < 0)
        return -1;
    AUTO_FD int file = open(supervisor->socket_path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return error_errno(err, errno, "open %s", supervisor->socket_path);

    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover");
    strlist_add(&argv, BALANCER_MODE);
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add_environ(&env);
    strlist_putenv(&env, supervisor->run_marker);
    strlist_putenv(&env, supervisor->port_marker);
    const int fds[] = { clients, control, file };
    struct spawn spawn = {
        self_command(), &argv, &env, -1, STDERR_FILENO, fds, .pass_len = ARRAY_LEN(fds)
    };
    pid_t pid;
    if (spawn_start(&spawn, &pid, err) < 0)
        return -1;
    track_child(supervisor, pid);
    return 0;
}

/* After a partial write the balancer drops the line, and gets all of it on the next connection. */
static void send_port_list(struct supervisor *supervisor)
{
    size_t len = strlen(supervisor->port_list);
    if (send(supervisor->fd, supervisor->port_list, len, MSG_NOSIGNAL) != (ssize_t)len)
        fd_close(&supervisor->fd);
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
    send_port_list(supervisor);
    signal_balancers(supervisor, SIGTERM, supervisor->port_marker);
}

void supervisor_check(struct supervisor *supervisor)
{
    reap(supervisor);
    /* A balancer never writes, so a readable socket means that it has closed. */
    if (supervisor->fd >= 0 && poll(&(struct pollfd){ supervisor->fd, POLLIN, 0 }, 1, 0) > 0)
        fd_close(&supervisor->fd);
    if (supervisor->port_list && supervisor->fd < 0 &&
        clock_steady_ms() >= supervisor->start_after_ms)
        connect_or_start(supervisor);
}

void supervisor_serve(struct supervisor *supervisor, const int *ports, size_t count)
{
    AUTO(buf_free) struct buf port_list = { 0 };
    for (size_t i = 0; i < count; i++)
        buf_addf(&port_list, "%d ", ports[i]);
    buf_addc(&port_list, '\n');
    supervisor->closed = false;
    if (!text_equal(supervisor->port_list, port_list.data)) {
        xstrset(&supervisor->port_list, port_list.data);
        if (supervisor->fd >= 0)
            send_port_list(supervisor);
    }
    supervisor_check(supervisor);
}

static void disconnect(struct supervisor *supervisor)
{
    xstrset(&supervisor->port_list, NULL);
    xstrset(&supervisor->error, NULL);
    fd_close(&supervisor->fd);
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
