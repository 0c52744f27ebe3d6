#include "agent/slot.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/runner/runner.h"
#include "base/fs.h"

#define READ_BYTES (64 * KIB)

static void close_streams(int streams[STREAM_COUNT])
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        fd_close(&streams[stream]);
}

static bool open_runner_fds(struct slot *slot, struct runner_fds *theirs)
{
    int ends[2];
    struct error in_errno;
    if (connection_open_pair(&slot->control, &theirs->control, &in_errno) < 0)
        return false;
    for (int stream = 0; stream < STREAM_COUNT; stream++) {
        if (pipe2(ends, O_CLOEXEC) < 0)
            return false;
        slot->stream_fds[stream] = ends[0];
        theirs->streams[stream] = ends[1];
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
    }
    return true;
}

static bool is_among(int fd, const struct runner_fds *fds)
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (fd == fds->streams[stream])
            return true;
    return fd == fds->control || fd == fds->signals;
}

/* A runner must not hold the agent's sockets: their closing tells of its death. What is meant for
 * tasks to inherit stays. */
static void close_the_agents(const struct runner_fds *kept)
{
    AUTO(strlist_free) struct strlist names = { 0 };
    struct error unreadable;
    if (fs_list("/proc/self/fd", &names, &unreadable) < 0)
        _exit(1);
    for (size_t i = 0; i < names.len; i++) {
        int fd = (int)strtol(names.items[i], NULL, 10);
        if (!is_among(fd, kept) && fcntl(fd, F_GETFD) == FD_CLOEXEC)
            close(fd);
    }
}

int slot_open(const struct agent_config *config, int signal_fd, struct slot *slot,
              struct error *err)
{
    struct slot ours = { .control = CONNECTION_CLOSED, .stream_fds = { -1, -1, -1 } };
    struct runner_fds theirs = { .control = -1, .signals = signal_fd, .streams = { -1, -1, -1 } };
    ours.runner = open_runner_fds(&ours, &theirs) ? fork() : -1;
    int cause = errno;
    if (ours.runner <= 0) {
        connection_close(&ours.control);
        close_streams(ours.stream_fds);
    }
    if (ours.runner == 0) {
        close_the_agents(&theirs);
        runner_serve(config, &theirs);
        _exit(0);
    }
    fd_close(&theirs.control);
    close_streams(theirs.streams);
    if (ours.runner < 0)
        return error_errno(err, cause, "could not start a process");
    *slot = ours;
    return 0;
}

void slot_send(struct slot *slot, const struct message *message)
{
    struct error dead; /* slot_read_news() finds that out. */
    if (message->type == MESSAGE_ASSIGN) {
        slot->watchdog = (struct watchdog){ 0 };
        kill(slot->runner, SIGCONT); /* One that was stopped while idle would block the sending. */
    }
    if (connection_send(&slot->control, message, &dead) < 0)
        return;
}

/* Reads no more than the pipe holds now, however fast it is filled again. */
void slot_read_stream(struct slot *slot, enum stream stream)
{
    char block[READ_BYTES];
    int left;
    if (ioctl(slot->stream_fds[stream], FIONREAD, &left) < 0)
        return;
    while (left > 0) {
        ssize_t got = read(slot->stream_fds[stream], block, MIN((size_t)left, sizeof(block)));
        if (got <= 0)
            return;
        if (slot->result)
            attempt_result_add_output(slot->result, stream, (struct bytes){ block, (size_t)got });
        left -= (int)got;
    }
}

enum slot_news slot_read_news(struct slot *slot)
{
    struct error err;
    struct ending lost = {
        .outcome = OUTCOME_LOST,
        .detail =
            slot->watchdog.has_killed
                ? "the process that watched over it was frozen, as by SIGSTOP, so it was killed"
                : "the process that watched over it was killed"
    };
    bool alive = connection_receive(&slot->control, &err) == 0;
    const struct message *said = &slot->control.message;
    if (alive && said->type != MESSAGE_ENDING && said->type != MESSAGE_COMMIT)
        return SLOT_SPOKE;
    if (!alive)
        waitpid(slot->runner, NULL, 0); /* Its children change parents only as it ends. */
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        slot_read_stream(slot, stream);
    if (alive && said->type == MESSAGE_COMMIT) {
        attempt_result_announce(slot->result, &said->commit);
        return SLOT_ANNOUNCED;
    }
    if (slot->result)
        attempt_result_end(slot->result, alive ? &said->ending : &lost);
    return alive ? SLOT_ENDED : SLOT_DIED;
}

void slot_close(struct slot *slot)
{
    close_streams(slot->stream_fds);
    connection_close(&slot->control);
    attempt_result_free(STEAL(slot->result));
}
