/* The CLI's end of `drover exec`; see wire/exec_messages.h. */
#pragma once

#include "client/client.h"

/* Opens a session beside a running task on `connection`, which is separate from the client's own.
 * The caller closes it, also after an error. ERR_TRANSIENT if a later try may work. */
MUST_CHECK int exec_session_open(struct client *client, int64_t task, int64_t rank,
                                 struct connection *connection, struct error *err);

/* Runs the command, or a shell if `argv` is empty, with this process's standard streams, and
 * returns its exit status. A signal that should end this process does so, once the terminal is as
 * it was. */
MUST_CHECK int exec_session_run(struct connection *connection, const struct strlist *argv,
                                struct error *err);
