/* Every attempt that an agent holds: those that run, each in a slot, and those that have ended and
 * wait for their receipts. */
#pragma once

#include <poll.h>

#include "agent/coordinator_link.h"
#include "agent/slot.h"

#define CREW_POLLS_PER_SLOT (STREAM_COUNT + 2)

struct crew {
    const struct agent_config *config;
    struct uplink *uplink;
    int signal_fd;
    struct slot *slots;
    size_t slot_count;
    struct job **ended; /* oldest first */
    size_t ended_count;
    size_t reported; /* this many of `ended` have nothing more to send */
    bool leaving;
    bool serves; /* it has been given a replica */
};

bool crew_is_busy(const struct crew *crew);

/* Acts on an ASSIGN, a CANCEL or a RECEIPT. */
void crew_take_message(struct crew *crew, const struct message *message);

/* Interrupts what runs, and takes no more. */
void crew_leave(struct crew *crew);

/* Starts over for a new connection, and queues the hello. */
void crew_say_hello(struct crew *crew);

/* Does what is due for runners and replicas, and returns when it next needs a call. */
int64_t crew_tend(struct crew *crew);

/* Queues as much output and as many endings as the uplink has room for. */
void crew_queue_news(struct crew *crew);

/* Fills in CREW_POLLS_PER_SLOT for each slot. */
void crew_fill_polls(const struct crew *crew, struct pollfd *polls);

/* Kills what a dead runner has left: every child but the runners and `spared`, which may be 0. */
void crew_handle_polls(struct crew *crew, const struct pollfd *polls, pid_t spared);

/* Returns once every process below this one has gone, other than `spared` and its own. */
void crew_dismiss(struct crew *crew, pid_t spared);
