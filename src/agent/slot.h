/* A runner process, as the agent holds it. It takes one attempt at a time, and is kept for the
 * next, since a fork for each would cost more than a small task does. */
#pragma once

#include <sys/types.h>

#include "agent/attempt_result.h"
#include "agent/config.h"
#include "agent/watchdog.h"
#include "wire/connection.h"

struct slot {
    pid_t runner;
    struct watchdog watchdog;
    struct connection control;
    int stream_fds[STREAM_COUNT];
    struct attempt_result *result; /* NULL while it is idle */
};

/* Forks a runner. */
MUST_CHECK int slot_open(const struct agent_config *config, int signal_fd, struct slot *slot,
                         struct error *err);

/* Passes on an assignment, a cancellation, or the agent's leaving. */
void slot_send(struct slot *slot, const struct message *message);

/* Moves what is waiting in one pipe to the job's spool. */
void slot_read_stream(struct slot *slot, enum stream stream);

enum slot_news {
    SLOT_SPOKE,     /* `control` holds a message other than these two */
    SLOT_ANNOUNCED, /* its job has a commit's notice */
    SLOT_ENDED,     /* its job has its ending */
    SLOT_DIED,      /* so has any job, and the runner's processes are now this one's to kill */
};

/* Call when `control` is readable. */
enum slot_news slot_read_news(struct slot *slot);

/* The runner then exits by itself. Any job is freed. */
void slot_close(struct slot *slot);
