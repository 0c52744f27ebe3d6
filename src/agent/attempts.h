/* All the attempts that an agent holds: the running ones, each in a slot, and the ended ones
 * that the coordinator has not yet acknowledged. */
#pragma once

#include <poll.h>

#include "agent/coordinator_link.h"
#include "agent/runner_slot.h"

#define ATTEMPTS_POLLS_PER_SLOT (STREAM_COUNT + 2)

struct attempts {
    const struct agent_config *config;
    struct coordinator_link *coordinator_link;
    int signal_fd;
    struct runner_slot *slots;
    size_t slot_count;
    struct attempt_result **ended; /* oldest first */
    size_t ended_count;
    size_t reported; /* how many of `ended`, from the start, have nothing more to send */
    bool leaving;
    bool serves; /* it has been assigned a service's replica */
};

bool attempts_is_busy(const struct attempts *attempts);

/* Handles an ASSIGN, CANCEL or ACK message, and ignores any other. */
void attempts_take_message(struct attempts *attempts, const struct message *message);

/* Interrupts the running attempts and refuses new ones. */
void attempts_leave(struct attempts *attempts);

/* Call this for each new connection. It queues the hello and marks everything as unsent. */
void attempts_send_hello(struct attempts *attempts);

/* Runs the timers of the watchdogs, maskers and replicas. Returns the time of the next call. */
int64_t attempts_tick(struct attempts *attempts);

/* Queues as much output and as many endings as the connection has room for. */
void attempts_queue_messages(struct attempts *attempts);

/* Fills in ATTEMPTS_POLLS_PER_SLOT entries for each slot. */
void attempts_fill_polls(const struct attempts *attempts, struct pollfd *polls);

/* Handles the result of poll(). If a runner has died, this kills every child except the other
 * runners and `keep_pid`, which may be 0. */
void attempts_handle_polls(struct attempts *attempts, const struct pollfd *polls, pid_t keep_pid);

/* Stops all runners and frees everything. Returns once every descendant is gone, except
 * `keep_pid` and its descendants. */
void attempts_shut_down(struct attempts *attempts, pid_t keep_pid);
