#include "client/exec_session.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/fs.h"
#include "term/raw_mode.h"
#include "term/terminal.h"
#include "wire/exec_link.h"

/* The other end sends heartbeats, and the coordinator gives up on a session sooner than this. */
#define SILENCE_MS MINUTE_MS

#define LOST "the connection to the coordinator was lost, which ends the command"

enum {
    POLL_SIGNALS,
    POLL_CONNECTION,
    POLL_INPUT,
    POLL_OUTPUT,
    POLL_COUNT,
};

struct session {
    struct exec_link link;
    bool has_terminal;
    struct raw_mode raw_mode;
    int signal_fd;
    bool input_ended;
    bool was_interrupted;

    /* The piece of output that is being written. It points into the connection, which is therefore
     * not read meanwhile. */
    struct bytes output;
    size_t written;
    int output_fd;

    int status;       /* -1 until the command has exited */
    int fatal_signal; /* that is to end this process, or 0 */
};

int exec_session_open(struct client *client, int64_t task, int64_t rank,
                      struct connection *connection, struct error *err)
{
    struct message request = { .type = MESSAGE_EXEC_SESSION,
                               .exec_session = { .id.task = task, .rank = rank } };
    if (client->handle->ops->connect(client->handle, connection, err) < 0)
        return -1;
    connection_set_timeout(connection, SILENCE_MS);
    if (connection_send(connection, &request, err) == 0 &&
        connection_expect(connection, MESSAGE_REPLY, err) == 0)
        return 0;
    if (err->kind != ERR_INVALID)
        return -1;
    return error_set(err, ERR_CONFLICT,
                     "its run keeps the earlier drover that started it, which lacks `exec`; a new "
                     "run will have it");
}

/* A signal that this process was told to ignore, as by nohup, stays ignored. */
static int catch_signals(bool has_terminal, sigset_t *before)
{
    static const int always[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                  SIGALRM, SIGUSR1, SIGUSR2, SIGXFSZ };
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < ARRAY_LEN(always); i++) {
        struct sigaction action;
        if (sigaction(always[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&set, always[i]);
    }
    if (has_terminal) {
        sigaddset(&set, SIGWINCH);
        sigaddset(&set, SIGTSTP);
        sigaddset(&set, SIGCONT);
    }
    sigprocmask(SIG_BLOCK, &set, before);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static struct exec_window measure_window(void)
{
    struct terminal_size size = terminal_size(stdout);
    return (struct exec_window){ (int64_t)size.rows, (int64_t)size.columns };
}

/* The first Ctrl-C is the command's. The second is for a command that ignores it. */
static void take_signal(struct session *session, int signal)
{
    if (signal == SIGTSTP) {
        raw_mode_leave(&session->raw_mode);
        raise(SIGSTOP);
    } else if (signal == SIGWINCH || signal == SIGCONT) {
        raw_mode_enter(&session->raw_mode);
        exec_link_send(&session->link,
                       (struct exec_event){ .kind = EXEC_RESIZE, .window = measure_window() });
    } else if (signal == SIGINT && !session->has_terminal && !session->was_interrupted) {
        session->was_interrupted = true;
        exec_link_send(&session->link, (struct exec_event){ .kind = EXEC_INTERRUPT });
    } else {
        session->fatal_signal = signal;
    }
}

static void take_signals(struct session *session)
{
    for (struct signalfd_siginfo info; read(session->signal_fd, &info, sizeof(info)) > 0;)
        take_signal(session, (int)info.ssi_signo);
}

static void end_input(struct session *session)
{
    session->input_ended = true;
    exec_link_send(&session->link, (struct exec_event){ .kind = EXEC_STDIN });
}

/* The input of a raw terminal ends only when that hangs up. */
static int read_input(struct session *session, struct error *err)
{
    ssize_t got = exec_link_send_from(&session->link, STDIN_FILENO, EXEC_STDIN);
    if (got > 0 || (got < 0 && errno == EAGAIN))
        return 0;
    if (got < 0 && errno != EBADF && errno != EIO)
        return error_errno(err, errno, "read the input");
    if (session->has_terminal)
        session->fatal_signal = SIGHUP;
    end_input(session);
    return 0;
}

/* The descriptor is shared with other processes, so it must stay blocking. A pipe that polls as
 * writable takes PIPE_BUF without blocking. */
static int write_output(struct session *session, struct error *err)
{
    ssize_t written = write(session->output_fd, session->output.data + session->written,
                            MIN(session->output.len - session->written, PIPE_BUF));
    if (written < 0)
        return errno == EAGAIN ? 0 : error_errno(err, errno, "write the output");
    session->written += (size_t)written;
    if (session->written == session->output.len) {
        exec_link_consume(&session->link, session->written, 1);
        session->output.len = session->written = 0;
    }
    return 0;
}

/* Takes the messages that have been read, up to the next piece of output or the exit status. */
static int take_messages(struct session *session, struct error *err)
{
    while (session->output.len == 0 && session->status < 0) {
        AUTO(message_free) struct message message = { 0 };
        int found = exec_link_next(&session->link, &message, err);
        if (found <= 0)
            return found;
        const struct exec_event *event = &message.exec_event;
        if (message.type != MESSAGE_EXEC_EVENT)
            return error_set(err, ERR_SYSTEM, "a message arrived out of turn");
        if (event->kind == EXEC_EXIT)
            session->status = (int)MIN(event->number, UINT8_MAX);
        session->output = event->data;
        session->output_fd = event->kind == EXEC_STDERR ? STDERR_FILENO : STDOUT_FILENO;
    }
    return 0;
}

/* Waits for one batch of events, and handles it. */
static int step(struct session *session, struct error *err)
{
    struct exec_link *link = &session->link;
    int64_t wake_ms = exec_link_flush(link);
    bool is_writing = session->output.len > 0;
    bool reads_input = !session->input_ended && exec_link_has_room(link);
    struct pollfd polls[POLL_COUNT] = {
        [POLL_SIGNALS] = { session->signal_fd, POLLIN, 0 },
        [POLL_CONNECTION] = connection_pollfd(link->connection),
        [POLL_INPUT] = { reads_input ? STDIN_FILENO : -1, POLLIN, 0 },
        [POLL_OUTPUT] = { is_writing ? session->output_fd : -1, POLLOUT, 0 },
    };
    if (is_writing && !(polls[POLL_CONNECTION].events &= ~POLLIN))
        polls[POLL_CONNECTION].fd = -1;
    if (poll(polls, POLL_COUNT, clock_timeout_ms(wake_ms)) < 0)
        return errno == EINTR ? 0 : error_errno(err, errno, "wait");
    if (polls[POLL_SIGNALS].revents) {
        take_signals(session);
        return 0; /* It may have been stopped, so the rest may be out of date. */
    }
    if (polls[POLL_INPUT].revents && read_input(session, err) < 0)
        return -1;
    if (is_writing) {
        link->heard_ms = clock_steady_ms();
        return polls[POLL_OUTPUT].revents ? write_output(session, err) : 0;
    }
    bool is_lost = polls[POLL_CONNECTION].revents & ~POLLOUT
                       ? !connection_read(link->connection)
                       : clock_steady_ms() - link->heard_ms > SILENCE_MS;
    return is_lost ? error_set(err, ERR_SYSTEM, LOST) : 0;
}

static int run_to_the_end(struct session *session, struct error *err)
{
    while (session->status < 0 && !session->fatal_signal)
        if (step(session, err) < 0 || take_messages(session, err) < 0)
            return -1;
    return session->status;
}

/* A process in the background would be stopped for reading its terminal. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

int exec_session_run(struct connection *connection, const struct strlist *argv, struct error *err)
{
    bool has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !is_in_background();
    sigset_t mask;
    AUTO_FD int signal_fd = catch_signals(has_terminal, &mask);
    if (signal_fd < 0)
        return error_errno(err, errno, "watch for signals");
    struct session session = {
        .link = exec_link_of(connection),
        .has_terminal = has_terminal,
        .signal_fd = signal_fd,
        .status = -1,
    };
    struct exec_command command = {
        .argv = *argv,
        .has_terminal = has_terminal,
        .has_terminal_for_errors = isatty(STDERR_FILENO),
        .terminal_type = getenv("TERM"),
        .window = measure_window(),
    };
    connection_queue(connection,
                     &(struct message){ .type = MESSAGE_EXEC_COMMAND, .exec_command = command });
    if (has_terminal)
        raw_mode_enter(&session.raw_mode);
    else if (is_in_background())
        end_input(&session);

    int status = run_to_the_end(&session, err);
    if (has_terminal && status < 0)
        raw_mode_undo_program();
    raw_mode_leave(&session.raw_mode);
    connection_close(connection);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    if (!session.fatal_signal)
        return status;
    raise(session.fatal_signal);
    return error_set(err, ERR_INTERRUPTED, "the command was ended by a signal to drover");
}
