/* Asks nvidia-smi one question, without having to wait for the answer. A broken driver can make it
 * hang for ever. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* A zeroed query is idle. */
struct gpu_query {
    pid_t pid; /* 0 while it is idle */
    int fd;    /* -1 once the whole answer has been read */
    int64_t deadline_ms;
    struct buf answer; /* CSV without a header or units */
};

/* Starts an idle query. `option` is such as "--query-gpu=uuid". ERR_NOT_FOUND if nvidia-smi is not
 * installed. */
MUST_CHECK int gpu_query_start(struct gpu_query *query, const char *option, int64_t timeout_ms,
                               struct error *err);

/* Returns 0 while the query is running, and otherwise leaves it idle and returns 1, or -1 if it has
 * failed. ERR_TRANSIENT if its time is up. */
MUST_CHECK int gpu_query_poll(struct gpu_query *query, struct error *err);

/* Waits until gpu_query_poll() has a result. */
MUST_CHECK int gpu_query_wait(struct gpu_query *query, struct error *err);

void gpu_query_free(struct gpu_query *query);
DEFINE_AUTO_STRUCT(struct gpu_query, gpu_query_free)

/* Returns the next field of a line of an answer for the caller to free, and moves the cursor past
 * it. It is "" at the end of the line. */
char *gpu_query_next_field(const char **cursor);

/* Returns the start of the line after the one that `cursor` is in. */
const char *gpu_query_next_line(const char *cursor);
