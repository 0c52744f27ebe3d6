#include "agent/exec/exec_host.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/exec/exec_process.h"
#include "agent/runner/reaper.h"
#include "base/clock.h"
#include "base/fs.h"
#include "base/procfs.h"
#include "base/test_override.h"
#include "wire/exec_link.h"
#include "wire/tls_client.h"

/* A CLI that is silent for this long has lost its network, or its machine sleeps. */
#define SILENCE_MS (5 * MINUTE_MS)

/* Between SIGTERM and SIGKILL. It is short, since the attempt's files may be waiting. */
#define GRACE_MS 250

/* How long the last messages may take once the attempt has ended. */
#define FAREWELL_MS 750

enum {
    POLL_SIGNALS,
    POLL_CONNECTION,
    POLL_STDIN,
    POLL_STDOUT,
    POLL_STDERR,
    POLL_COUNT,
};

struct host {
    struct exec_link link;
    struct strlist *env;
    int signal_fd;
    struct exec_process process;
    struct buf input; /* for the command, which has yet to take it */
    bool input_ended;
    int status;        /* -1 until the command has exited */
    bool is_childless; /* no process is left of the session */
    bool attempt_ended;
};

static void take_signals(struct host *host)
{
    for (struct signalfd_siginfo signal; read(host->signal_fd, &signal, sizeof(signal)) > 0;)
        host->attempt_ended |= signal.ssi_signo != SIGCHLD;
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == host->process.pid)
            host->status = proc_shell_status(status);
    host->is_childless = pid < 0;
}

static void end_processes(struct host *host)
{
    if (!host->process.pid || host->is_childless)
        return;
    reaper_terminate(0, 0);
    int64_t kill_at_ms = clock_steady_ms() + GRACE_MS;
    struct pollfd signals = { host->signal_fd, POLLIN, 0 };
    while (!host->is_childless && poll(&signals, 1, clock_timeout_ms(kill_at_ms)) > 0 &&
           clock_steady_ms() < kill_at_ms)
        take_signals(host);
    reaper_kill(NULL, 0);
    host->is_childless = true;
}

static int start_command(struct host *host, const struct exec_command *command, struct error *err)
{
    AUTO_FREE char *type = xasprintf("TERM=%s", command->terminal_type);
    if (command->has_terminal && *command->terminal_type)
        strlist_putenv(host->env, type);
    return exec_process_start(&host->process, command, host->env, err);
}

static void take_event(struct host *host, const struct exec_event *event)
{
    if (event->kind == EXEC_RESIZE) {
        exec_process_resize(&host->process, event->window);
    } else if (event->kind == EXEC_INTERRUPT && host->status < 0) {
        kill(-host->process.pid, SIGINT);
    } else if (event->kind == EXEC_STDIN && event->data.len == 0) {
        host->input_ended = true;
    } else if (event->kind == EXEC_STDIN) {
        buf_add(&host->input, event->data.data, event->data.len);
        exec_link_consume(&host->link, 0, 1);
    }
}

static int take_messages(struct host *host, struct error *err)
{
    if (!connection_read(host->link.connection))
        return error_set(err, ERR_TRANSIENT, "the connection was lost");
    for (;;) {
        AUTO(message_free) struct message message = { 0 };
        int found = exec_link_next(&host->link, &message, err);
        if (found <= 0)
            return found;
        if (message.type == MESSAGE_EXEC_EVENT && host->process.pid)
            take_event(host, &message.exec_event);
        if (message.type == MESSAGE_EXEC_COMMAND && !host->process.pid &&
            start_command(host, &message.exec_command, err) < 0)
            return -1;
        if (host->input.len > 2 * EXEC_WINDOW_BYTES)
            return error_set(err, ERR_INVALID, "more input arrived than was asked for");
    }
}

/* Input that the command refuses is never consumed, so the CLI stops sending. */
static void write_input(struct host *host)
{
    ssize_t written = write(host->process.stdin_fd, host->input.data, host->input.len);
    if (written > 0) {
        buf_drop(&host->input, (size_t)written);
        exec_link_consume(&host->link, (size_t)written, 0);
    } else if (errno != EAGAIN) {
        fd_close(&host->process.stdin_fd);
    }
}

/* With every process gone, an empty stream has ended even if another process keeps it open. */
static void read_output(struct host *host, int *fd, enum exec_event_kind kind)
{
    ssize_t got = exec_link_send_from(&host->link, *fd, kind);
    if (got == 0 || (got < 0 && (errno != EAGAIN || host->is_childless)))
        fd_close(fd);
}

/* Waits for one batch of events, and handles it. */
static int step(struct host *host, struct error *err)
{
    struct exec_process *process = &host->process;
    if (host->input_ended && host->input.len == 0)
        fd_close(&process->stdin_fd);
    int64_t wake_ms = exec_link_flush(&host->link);
    bool has_room = exec_link_has_room(&host->link);
    bool drains = has_room && host->status >= 0;
    struct pollfd polls[POLL_COUNT] = {
        [POLL_SIGNALS] = { host->signal_fd, POLLIN, 0 },
        [POLL_CONNECTION] = connection_pollfd(host->link.connection),
        [POLL_STDIN] = { host->input.len > 0 ? process->stdin_fd : -1, POLLOUT, 0 },
        [POLL_STDOUT] = { has_room ? process->stdout_fd : -1, POLLIN, 0 },
        [POLL_STDERR] = { has_room ? process->stderr_fd : -1, POLLIN, 0 },
    };
    if (poll(polls, POLL_COUNT, drains ? 0 : clock_timeout_ms(wake_ms)) < 0)
        return errno == EINTR ? 0 : error_errno(err, errno, "wait");
    if (polls[POLL_STDOUT].revents || drains)
        read_output(host, &process->stdout_fd, EXEC_STDOUT);
    if (polls[POLL_STDERR].revents || drains)
        read_output(host, &process->stderr_fd, EXEC_STDERR);
    if (polls[POLL_STDIN].revents & POLLOUT)
        write_input(host);
    else if (polls[POLL_STDIN].revents)
        fd_close(&process->stdin_fd);
    if (polls[POLL_SIGNALS].revents)
        take_signals(host);
    if (polls[POLL_CONNECTION].revents & ~POLLOUT)
        return take_messages(host, err);
    if (clock_steady_ms() - host->link.heard_ms > test_override_int("EXEC_SILENCE_MS", SILENCE_MS))
        return error_set(err, ERR_SYSTEM, "the command was ended, since this end had gone silent");
    return 0;
}

/* Returns 0 once the command has exited and all its output is queued. */
static int run_session(struct host *host, struct error *err)
{
    while (host->status < 0 || host->process.stdout_fd >= 0 || host->process.stderr_fd >= 0) {
        bool can_finish = host->status >= 0 && exec_link_has_room(&host->link);
        if (host->attempt_ended && !can_finish)
            return error_set(err, ERR_CONFLICT, EXEC_ATTEMPT_ENDED);
        if (step(host, err) < 0)
            return -1;
        if (host->status >= 0)
            end_processes(host);
    }
    return 0;
}

/* Closing a socket that has unread input can discard what is still on its way out. So this waits
 * for the other end to close. */
static void deliver_last_messages(struct host *host)
{
    struct connection *connection = host->link.connection;
    int64_t deadline_ms = clock_steady_ms() + SILENCE_MS;
    while (clock_steady_ms() < deadline_ms) {
        if (host->attempt_ended)
            deadline_ms = MIN(deadline_ms, clock_steady_ms() + FAREWELL_MS);
        connection_flush(connection);
        if (connection_queued_bytes(connection) == 0)
            connection_end_sending(connection);
        struct pollfd polls[] = { connection_pollfd(connection), { host->signal_fd, POLLIN, 0 } };
        poll(polls, ARRAY_LEN(polls), clock_timeout_ms(deadline_ms));
        take_signals(host);
        if (!connection_read(connection))
            return;
    }
}

void exec_host_serve(const struct agent_config *config, struct exec_session session,
                     struct strlist *env, int signal_fd)
{
    reaper_adopt_orphans();
    AUTO(connection_close) struct connection connection = CONNECTION_CLOSED;
    struct error err;
    if (connection_dial(&connection, config->address, &err) < 0)
        return; /* The coordinator gives up on a session that nothing joins. */
    if (config->tls)
        connection_use_tls(&connection, tls_client_open(config->tls));
    session.token = config->token;
    connection_queue(&connection,
                     &(struct message){ .type = MESSAGE_EXEC_SESSION, .exec_session = session });

    struct host host = {
        .link = exec_link_of(&connection),
        .env = env,
        .signal_fd = signal_fd,
        .process = EXEC_PROCESS_NONE,
        .status = -1,
    };
    if (run_session(&host, &err) == 0) {
        exec_link_send(&host.link, (struct exec_event){ .kind = EXEC_EXIT, .number = host.status });
    } else {
        struct message failure = message_reply(&err);
        connection_queue(&connection, &failure);
    }
    exec_process_close(&host.process);
    end_processes(&host);
    deliver_last_messages(&host);
    buf_free(&host.input);
}
