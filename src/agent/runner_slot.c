#include "agent/runner_slot.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/runner/runner.h"
#include "base/clock.h"
#include "base/fs.h"

#define READ_BYTES (64 * KIB)

static void close_streams(int streams[STREAM_COUNT])
{
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        fd_close(&streams[stream]);
}

static bool open_runner_fds(struct runner_slot *slot, struct runner_fds *theirs)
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
        slot->modified_ms[stream] = clock_wall_ms();
    }
    return true;
}

/* A runner must not keep the agent's sockets open, because their closing is how others learn
 * that the agent died. Descriptors that tasks are meant to inherit stay open. */
static void close_agent_fds(const struct runner_fds *kept)
{
    const int fds[] = { kept->control, kept->signals, kept->streams[STREAM_STDOUT],
                        kept->streams[STREAM_STDERR], kept->streams[STREAM_METRIC_FILE] };
    if (!fd_close_private(fds, ARRAY_LEN(fds)))
        _exit(1);
}

int runner_slot_open(const struct agent_config *config, int signal_fd, struct runner_slot *slot,
                     struct error *err)
{
    struct runner_slot ours = { .control = CONNECTION_CLOSED, .stream_fds = { -1, -1, -1 } };
    struct runner_fds theirs = { .control = -1, .signals = signal_fd, .streams = { -1, -1, -1 } };
    ours.runner = open_runner_fds(&ours, &theirs) ? fork() : -1;
    int cause = errno;
    if (ours.runner <= 0) {
        connection_close(&ours.control);
        close_streams(ours.stream_fds);
    }
    if (ours.runner == 0) {
        close_agent_fds(&theirs);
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

void runner_slot_send(struct runner_slot *slot, const struct message *message)
{
    struct error ignored; /* runner_slot_read_event() detects a dead runner. */
    if (message->type == MESSAGE_ASSIGN) {
        slot->watchdog = (struct runner_watchdog){ 0 };
        /* A runner that was stopped while idle would block the send. */
        kill(slot->runner, SIGCONT);
    }
    if (connection_send(&slot->control, message, &ignored) < 0)
        return;
}

/* A pipe's mtime is right even if the agent comes late to read it, but not every kernel keeps it.
 */
static int64_t find_written_ms(struct runner_slot *slot, enum stream stream)
{
    struct stat info;
    if (fstat(slot->stream_fds[stream], &info) < 0)
        return clock_wall_ms();
    int64_t modified_ms =
        info.st_mtim.tv_sec * SECOND_MS + info.st_mtim.tv_nsec / (SECOND_NS / SECOND_MS);
    if (modified_ms <= slot->modified_ms[stream])
        return clock_wall_ms();
    slot->modified_ms[stream] = modified_ms;
    return modified_ms;
}

/* Reads only what the pipe holds now, so that a fast writer cannot keep the agent here. */
void runner_slot_read_stream(struct runner_slot *slot, enum stream stream)
{
    char block[READ_BYTES];
    int left;
    if (ioctl(slot->stream_fds[stream], FIONREAD, &left) < 0 || left == 0)
        return;
    int64_t written_ms = find_written_ms(slot, stream);
    while (left > 0) {
        ssize_t got = read(slot->stream_fds[stream], block, MIN((size_t)left, sizeof(block)));
        if (got <= 0)
            return;
        if (slot->result)
            attempt_result_add_output(slot->result, stream, (struct bytes){ block, (size_t)got },
                                      written_ms);
        left -= (int)got;
    }
}

enum runner_slot_event runner_slot_read_event(struct runner_slot *slot)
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
    const struct message *message = &slot->control.message;
    if (alive && message->type != MESSAGE_ENDING && message->type != MESSAGE_COMMIT)
        return SLOT_MESSAGE;
    if (!alive)
        /* Its children are reparented only once it has fully exited. */
        waitpid(slot->runner, NULL, 0);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        runner_slot_read_stream(slot, stream);
    if (alive && message->type == MESSAGE_COMMIT) {
        attempt_result_announce(slot->result, &message->commit);
        return SLOT_COMMIT;
    }
    if (slot->result)
        attempt_result_end(slot->result, alive ? &message->ending : &lost);
    return alive ? SLOT_ENDED : SLOT_DIED;
}

void runner_slot_close(struct runner_slot *slot)
{
    close_streams(slot->stream_fds);
    connection_close(&slot->control);
    attempt_result_free(STEAL(slot->result));
}
