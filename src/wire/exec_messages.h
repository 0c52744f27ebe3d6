/* The messages of `drover exec`, which runs a command beside a task's own.
 *
 * The CLI opens a connection with an exec_session. The coordinator numbers the session and passes
 * it to the task's agent. There a new process joins it by opening a second connection with the
 * same message, or else the agent sends it back with a refusal. The coordinator then replies to
 * the CLI, and from then on only relays messages between the two connections: one exec_command,
 * and then exec_events and heartbeats. A reply of failure ends the session. */
#pragma once

#include "model/ids.h"
#include "wire/binary_codec.h"

#define EXEC_ATTEMPT_ENDED "its attempt has ended, and the command with it"

enum exec_refusal {
    EXEC_ACCEPTED,
    EXEC_NOT_STARTED, /* the task's command has yet to start */
    EXEC_ENDED,       /* the task's command has ended */
    EXEC_NO_PROCESS,  /* the worker cannot start another process */
};
#define EXEC_REFUSAL_COUNT (EXEC_NO_PROCESS + 1)

struct exec_session {
    struct attempt_id id; /* the CLI gives only the task */
    int64_t rank;
    int64_t number;
    bool has_reported; /* the attempt has reported the metric, so its start-up is over */
    enum exec_refusal refusal;
    const char *token; /* from the process that joins, as in a hello */
};

struct exec_window {
    int64_t rows;
    int64_t columns;
};

struct exec_command {
    struct strlist argv; /* empty for a shell */
    bool has_terminal;   /* for its input and output */
    bool has_terminal_for_errors;
    const char *terminal_type; /* the value of TERM */
    struct exec_window window;
};

enum exec_event_kind {
    EXEC_STDIN, /* from the CLI; no data means the end of input */
    EXEC_RESIZE,
    EXEC_INTERRUPT,
    EXEC_STDOUT, /* to the CLI */
    EXEC_STDERR,
    EXEC_EXIT,     /* `number` is the exit status, as a shell would give it */
    EXEC_CONSUMED, /* either way; see exec_link.h */
};
#define EXEC_EVENT_KIND_COUNT (EXEC_CONSUMED + 1)

struct exec_event {
    enum exec_event_kind kind;
    struct bytes data;
    int64_t number;
    struct exec_window window;
};
