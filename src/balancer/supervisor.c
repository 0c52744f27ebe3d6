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

struct keeper {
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

struct keeper *keeper_new(const char *run_dir, const char *run_id, int port)
{
    struct keeper *keeper = xmalloc(sizeof(*keeper));
    *keeper = (struct keeper){
        .port = port,
        .socket_path = xasprintf(SOCKET_PATH, run_dir, port),
        .run_marker = xasprintf(RUN_MARKER, run_id),
        .port_marker = xasprintf(PORT_MARKER, port),
        .fd = -1,
    };
    return keeper;
}

static void reap(struct keeper *keeper)
{
    size_t kept = 0;
    for (size_t i = 0; i < keeper->child_count; i++)
        if (waitpid(keeper->children[i], NULL, WNOHANG) == 0)
            keeper->children[kept++] = keeper->children[i];
    keeper->child_count = kept;
}

static void note_child(struct keeper *keeper, pid_t pid)
{
    for (size_t i = 0; i < keeper->child_count; i++)
        if (keeper->children[i] == pid)
            return;
    PUSH(keeper->children, keeper->child_count, pid);
}

/* Signals the run's balancers, but for any that has `spared`. Returns how many took it. */
static size_t signal_balancers(struct keeper *keeper, int number, const char *spared)
{
    AUTO(proc_table_free) struct proc_table table = proc_table_read();
    for (size_t i = 0; i < table.len; i++) {
        struct proc *proc = &table.procs[i];
        if (!proc_has_variable(proc->pid, keeper->run_marker))
            continue;
        note_child(keeper, proc->pid);
        proc->marked = !spared || !proc_has_variable(proc->pid, spared);
    }
    return proc_table_signal(&table, number);
}

/* Its sockets are made here, so that a failure shows at once and it need not be waited for. */
static int start_balancer(struct keeper *keeper, struct error *err)
{
    AUTO_FD int clients = loopback_listen(keeper->port);
    if (clients < 0)
        return error_errno(err, errno, "listen on 127.0.0.1:%d", keeper->port);
    AUTO_FD int keepers = -1;
    if (socket_listen(keeper->socket_path, &keepers, err) < 0)
        return -1;
    AUTO_FD int file = open(keeper->socket_path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return error_errno(err, errno, "open %s", keeper->socket_path);

    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, "drover");
    strlist_add(&argv, BALANCER_MODE);
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add_environ(&env);
    strlist_putenv(&env, keeper->run_marker);
    strlist_putenv(&env, keeper->port_marker);
    const int fds[] = { clients, keepers, file };
    struct spawn spawn = {
        self_command(), &argv, &env, -1, STDERR_FILENO, fds, .pass_len = ARRAY_LEN(fds)
    };
    pid_t pid;
    if (spawn_start(&spawn, &pid, err) < 0)
        return -1;
    note_child(keeper, pid);
    return 0;
}

/* The balancer drops half a line, and gets the whole on the next connection. */
static void send_order(struct keeper *keeper)
{
    size_t len = strlen(keeper->order);
    if (send(keeper->fd, keeper->order, len, MSG_NOSIGNAL) != (ssize_t)len)
        fd_close(&keeper->fd);
}

static void reach_balancer(struct keeper *keeper)
{
    struct error err;
    keeper->start_after_ms = clock_steady_ms() + RESTART_MS;
    xstrset(&keeper->trouble, NULL);
    if (socket_dial(keeper->socket_path, &keeper->fd, &err) < 0 &&
        (start_balancer(keeper, &err) < 0 ||
         socket_dial(keeper->socket_path, &keeper->fd, &err) < 0)) {
        keeper->trouble = xasprintf("the balancer cannot %s", err.message);
        return;
    }
    send_order(keeper);
    signal_balancers(keeper, SIGTERM, keeper->port_marker);
}

void keeper_tend(struct keeper *keeper)
{
    reap(keeper);
    /* A balancer sends nothing, so this is its end. */
    if (keeper->fd >= 0 && poll(&(struct pollfd){ keeper->fd, POLLIN, 0 }, 1, 0) > 0)
        fd_close(&keeper->fd);
    if (keeper->order && keeper->fd < 0 && clock_steady_ms() >= keeper->start_after_ms)
        reach_balancer(keeper);
}

void keeper_serve(struct keeper *keeper, const int *ports, size_t count)
{
    AUTO(buf_free) struct buf order = { 0 };
    for (size_t i = 0; i < count; i++)
        buf_addf(&order, "%d ", ports[i]);
    buf_addc(&order, '\n');
    keeper->closed = false;
    if (!text_equal(keeper->order, order.data)) {
        xstrset(&keeper->order, order.data);
        if (keeper->fd >= 0)
            send_order(keeper);
    }
    keeper_tend(keeper);
}

static void let_go(struct keeper *keeper)
{
    xstrset(&keeper->order, NULL);
    xstrset(&keeper->trouble, NULL);
    fd_close(&keeper->fd);
    keeper->start_after_ms = 0;
}

void keeper_close(struct keeper *keeper)
{
    if (keeper->closed)
        return;
    keeper->closed = true;
    let_go(keeper);
    signal_balancers(keeper, SIGTERM, NULL);
}

const char *keeper_trouble(const struct keeper *keeper)
{
    return keeper->trouble;
}

void keeper_kill(struct keeper *keeper)
{
    let_go(keeper);
    reap(keeper);
    for (size_t i = 0; i < keeper->child_count; i++)
        kill(keeper->children[i], SIGKILL); /* It shows no marker until its exec is through. */
    bool any = signal_balancers(keeper, SIGKILL, NULL) > 0 || keeper->child_count > 0;
    int64_t deadline_ms = clock_steady_ms() + DEATH_MS;
    while (any && (keeper->child_count > 0 || loopback_probe(keeper->port) == EADDRINUSE) &&
           clock_steady_ms() < deadline_ms) {
        clock_sleep_ms(1);
        reap(keeper);
    }
    unlink(keeper->socket_path);
}

void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    let_go(keeper);
    reap(keeper);
    free(keeper->children);
    free(keeper->socket_path);
    free(keeper->run_marker);
    free(keeper->port_marker);
    free(keeper);
}

bool keeper_finds_balancer(const char *run_dir, int port)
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
