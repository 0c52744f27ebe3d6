/* Waits for a coordinator, and tells one that is slow from one that is frozen.
 *
 * When an answer is late, a greeting goes out on a second connection. A coordinator that answers it
 * is alive, and so is one on this machine whose process is seen to run. */
#pragma once

#include "platform/run_handle.h"

struct liveness_wait {
    int64_t due_ms;     /* an answer is not late before this, as in a "watch" */
    int64_t limit_ms;   /* once it is this late the connection is lost, which is ERR_TRANSIENT */
    bool may_block;     /* the call can keep the coordinator's loop waiting for a while */
    bool interruptible; /* by the site's `interrupt_fd`; a wait for a frozen one always is */
};

/* Returns once `fd` is ready for the poll() `events`. A frozen coordinator is ERR_UNRESPONSIVE,
 * with a remedy. But with the site's `kills_frozen` it is killed, which is ERR_TRANSIENT, and with
 * CONNECT_WAIT_FOREVER the user is told and the wait goes on. */
MUST_CHECK int liveness_await(struct run_handle *handle, struct liveness_wait wait, int fd,
                              short events, struct error *err);

/* For a coordinator that has taken no connection for a while: it may be frozen as it starts or
 * exits, and hold the run's lock. Fails with ERR_UNRESPONSIVE if so, or kills it as above. */
MUST_CHECK int liveness_check_absent(struct run_handle *handle, struct error *err);
