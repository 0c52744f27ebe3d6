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

/* Variables by which a balancer's process is known. */
#define RUN_MARKER "_DROVER_BALANCER=%s"
#define PORT_MARKER "_DROVER_BALANCER_PORT=%d"

#define SOCKET_PATH "%s/balancer-%d.sock"

#define RESTART_MS 250
#define DEATH_MS SECOND_MS

struct supervisor {
    int port;
    char *socket_path;
    char *run_marker;
    char *port_marker;
    char *order; /* the line that the balancer is to have; NULL if there is to be no balancer */
    bool closed;
    int fd; /* to a balancer that has been sent `order`, or -1 */
    int64_t start_after_ms;
    pid_t *children; /* balancers that may be this process's to reap */
    size_t child_count;
    char *trouble;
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

static void note_child(struct supervisor *supervisor, pid_t pid)
{
    for (size_t i = 0; i < supervisor->child_count; i++)
        if (supervisor->children[i] == pid)
            return;
    PUSH(supervisor->children, supervisor->child_count, pid);
}

/* Signals the run's balancers, but for any that has `spared`. Returns how many took it. */
static size_t signal_balancers(struct supervisor *supervisor, int number, const char *spared)
{
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++) {
        struct proc *proc = &table.procs[i];
        if (!proc_has_variable(proc->pid, supervisor->run_marker))
            continue;
        note_child(supervisor, proc->pid);
        proc->marked = !spared || !proc_has_variable(proc->pid, spared);
    }
    return proc_table_signal(&table, number);
}

/* Its sockets are made here, so that a failure shows at once and it need not be waited for. */
static int start_balancer(struct supervisor *supervisor, struct error *err)
{
    AUTO_FD int clients = loopback_listen(supervisor->port);
    if (clients < 0)
        return error_errno(err, errno, "listen on 127.0.0.1:%d", supervisor->port);
    AUTO_FD int keepers = -1;
    if (socket_listen(supervisor->socket_path, &keepers, err) < 0)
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
    const int fds[] = { clients, keepers, file };
    struct spawn spawn = {
        self_command(), &argv, &env, -1, STDERR_FILENO, fds, .pass_len = ARRAY_LEN(fds)
    };
    pid_t pid;
    if (spawn_start(&spawn, &pid, err) < 0)
        return -1;
    note_child(supervisor, pid);
    return 0;
}

/* The balancer drops half a line, and gets the whole on the next connection. */
static void send_order(struct supervisor *supervisor)
{
    size_t len = strlen(supervisor->order);
    if (send(supervisor->fd, supervisor->order, len, MSG_NOSIGNAL) != (ssize_t)len)
        fd_close(&supervisor->fd);
}

static void reach_balancer(struct supervisor *supervisor)
{
    struct error err;
    supervisor->start_after_ms = clock_steady_ms() + RESTART_MS;
    xstrset(&supervisor->trouble, NULL);
    if (socket_dial(supervisor->socket_path, &supervisor->fd, &err) < 0 &&
        (start_balancer(supervisor, &err) < 0 ||
         socket_dial(supervisor->socket_path, &supervisor->fd, &err) < 0)) {
        supervisor->trouble = xasprintf("the balancer cannot %s", err.message);
        return;
    }
    send_order(supervisor);
    signal_balancers(supervisor, SIGTERM, supervisor->port_marker);
}

void supervisor_tend(struct supervisor *supervisor)
{
    reap(supervisor);
    /* A balancer sends nothing, so this is its end. */
    if (supervisor->fd >= 0 && poll(&(struct pollfd){ supervisor->fd, POLLIN, 0 }, 1, 0) > 0)
        fd_close(&supervisor->fd);
    if (supervisor->order && supervisor->fd < 0 && clock_steady_ms() >= supervisor->start_after_ms)
        reach_balancer(supervisor);
}

void supervisor_serve(struct supervisor *supervisor, const int *ports, size_t count)
{
    AUTO(buf_free) struct buf order = { 0 };
    for (size_t i = 0; i < count; i++)
        buf_addf(&order, "%d ", ports[i]);
    buf_addc(&order, '\n');
    supervisor->closed = false;
    if (!text_equal(supervisor->order, order.data)) {
        xstrset(&supervisor->order, order.data);
        if (supervisor->fd >= 0)
            send_order(supervisor);
    }
    supervisor_tend(supervisor);
}

static void let_go(struct supervisor *supervisor)
{
    xstrset(&supervisor->order, NULL);
    xstrset(&supervisor->trouble, NULL);
    fd_close(&supervisor->fd);
    supervisor->start_after_ms = 0;
}

void supervisor_close(struct supervisor *supervisor)
{
    if (supervisor->closed)
        return;
    supervisor->closed = true;
    let_go(supervisor);
    signal_balancers(supervisor, SIGTERM, NULL);
}

const char *supervisor_trouble(const struct supervisor *supervisor)
{
    return supervisor->trouble;
}

void supervisor_kill(struct supervisor *supervisor)
{
    let_go(supervisor);
    reap(supervisor);
    for (size_t i = 0; i < supervisor->child_count; i++)
        kill(supervisor->children[i], SIGKILL); /* It shows no marker until its exec is through. */
    bool any = signal_balancers(supervisor, SIGKILL, NULL) > 0 || supervisor->child_count > 0;
    int64_t deadline_ms = clock_steady_ms() + DEATH_MS;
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
    let_go(supervisor);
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
