/* The agent's handle on a runner process. A runner takes one attempt at a time and is reused,
 * because a fork for each attempt would cost more than a small task does. */
#pragma once

#include <sys/types.h>

#include "agent/attempt_result.h"
#include "agent/config.h"
#include "agent/runner_watchdog.h"
#include "wire/connection.h"

struct runner_slot {
    pid_t runner;
    struct runner_watchdog watchdog;
    struct connection control;
    int stream_fds[STREAM_COUNT];
    int64_t modified_ms[STREAM_COUNT]; /* each pipe's mtime when it was last read */
    int64_t read_from_ms;          /* when to start polling the streams, or 0 once that has come */
    struct attempt_result *result; /* NULL while the slot is idle */
};

/* Forks a runner. */
MUST_CHECK int runner_slot_open(const struct agent_config *config, int signal_fd,
                                struct runner_slot *slot, struct error *err);

/* Forwards an ASSIGN, CANCEL or LEAVING message to the runner. */
void runner_slot_send(struct runner_slot *slot, const struct message *message);

/* Moves the data that is waiting in one pipe to the attempt's spool. */
void runner_slot_read_stream(struct runner_slot *slot, enum stream stream);

enum runner_slot_event {
    SLOT_MESSAGE, /* `control` holds a message other than COMMIT and ENDING */
    SLOT_COMMIT,  /* the attempt's result has a new commit notice */
    SLOT_ENDED,   /* the attempt's result has its ending */
    SLOT_DIED, /* any attempt has ended as lost, and the caller must kill the runner's processes */
};

/* Call when `control` is readable. */
enum runner_slot_event runner_slot_read_event(struct runner_slot *slot);

/* Closes the descriptors, which makes the runner exit, and frees any result. */
void runner_slot_close(struct runner_slot *slot);
