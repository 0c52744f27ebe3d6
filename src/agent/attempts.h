/* Every attempt that an agent holds: those that run, each in a slot, and those that have ended and
 * wait for their receipts. */
#pragma once

#include <poll.h>

#include "agent/coordinator_link.h"
#include "agent/slot.h"

#define ATTEMPTS_POLLS_PER_SLOT (STREAM_COUNT + 2)

struct attempts {
    const struct agent_config *config;
    struct coordinator_link *coordinator_link;
    int signal_fd;
    struct slot *slots;
    size_t slot_count;
    struct attempt_result **ended; /* oldest first */
    size_t ended_count;
    size_t reported; /* this many of `ended` have nothing more to send */
    bool leaving;
    bool serves; /* it has been given a replica */
};

bool attempts_is_busy(const struct attempts *attempts);

/* Acts on an ASSIGN, a CANCEL or a RECEIPT. */
void attempts_take_message(struct attempts *attempts, const struct message *message);

/* Interrupts what runs, and takes no more. */
void attempts_leave(struct attempts *attempts);

/* Starts over for a new connection, and queues the hello. */
void attempts_say_hello(struct attempts *attempts);

/* Does what is due for runners and replicas, and returns when it next needs a call. */
int64_t attempts_tend(struct attempts *attempts);

/* Queues as much output and as many endings as the uplink has room for. */
void attempts_queue_news(struct attempts *attempts);

/* Fills in ATTEMPTS_POLLS_PER_SLOT for each slot. */
void attempts_fill_polls(const struct attempts *attempts, struct pollfd *polls);

/* Kills what a dead runner has left: every child but the runners and `spared`, which may be 0. */
void attempts_handle_polls(struct attempts *attempts, const struct pollfd *polls, pid_t spared);

/* Returns once every process below this one has gone, other than `spared` and its own. */
void attempts_dismiss(struct attempts *attempts, pid_t spared);
