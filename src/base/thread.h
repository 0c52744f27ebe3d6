/* Starts threads, and provides a wait that another thread can cancel. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* A cancellation token. A wait is cancelled once `fd` is readable. */
struct cancel {
    int fd;
};
#define CANCEL_NEVER ((struct cancel){ -1 })

/* The new thread has every signal blocked, so that signals still reach the main thread. */
MUST_CHECK int thread_start(pthread_t *thread, void *(*run)(void *), void *argument,
                            struct error *err);

/* Returns 1 when `fd` is readable, or 0 at the deadline, which is on the steady clock. `fd` may
 * be -1. Fails with ERR_TRANSIENT if the wait is cancelled. */
MUST_CHECK int thread_wait(int fd, int64_t deadline_ms, struct cancel cancel, struct error *err);
