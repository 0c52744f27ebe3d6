/* Waits for a coordinator's answer, and tells a slow coordinator from a frozen one.
 *
 * When an answer is late, a probe (the "greet" call) is sent on a second connection. A coordinator
 * is alive if it answers the probe, or if it is on this machine and its process is seen to run. */
#pragma once

#include "platform/run_handle.h"

struct coordinator_liveness_wait {
    int64_t due_ms;     /* the answer is not late before this, as for a "watch" */
    int64_t limit_ms;   /* an answer this late means a lost connection: ERR_TRANSIENT */
    bool may_block;     /* the call may block the coordinator's loop for a while */
    bool interruptible; /* the handle's `interrupt_fd` ends the wait */
};

/* Returns once `fd` is ready for the poll() `events`. If the coordinator is frozen, it fails with
 * ERR_UNRESPONSIVE and a message that says what to do. There are two exceptions. If the handle has
 * `kills_frozen`, the coordinator is killed and the error is ERR_TRANSIENT. If the handle has
 * CONNECT_WAIT_FOREVER, the user is told, and the wait goes on and becomes interruptible. */
MUST_CHECK int coordinator_liveness_await(struct run_handle *handle,
                                          struct coordinator_liveness_wait wait, int fd,
                                          short events, struct error *err);

/* Checks a coordinator that has accepted no connection for a while. It may have been frozen while
 * starting or exiting, and still hold the run's lock. If so, this fails with ERR_UNRESPONSIVE, or
 * kills it if the handle has `kills_frozen`. */
MUST_CHECK int coordinator_liveness_check_absent(struct run_handle *handle, struct error *err);
