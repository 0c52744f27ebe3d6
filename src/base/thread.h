/* The client's own threads, and the waits from which they can be called back. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Gives up a wait once its descriptor is readable. */
struct cancel {
    int fd;
};
#define CANCEL_NEVER ((struct cancel){ -1 })

/* The thread has every signal blocked, so that signals go where the program expects them. */
MUST_CHECK int thread_start(pthread_t *thread, void *(*run)(void *), void *argument,
                            struct error *err);

/* Waits until `fd`, which may be -1, is readable, and yields 1, or until the steady deadline, and
 * yields 0. ERR_TRANSIENT if it is cancelled. */
MUST_CHECK int thread_wait(int fd, int64_t deadline_ms, struct cancel cancel, struct error *err);
