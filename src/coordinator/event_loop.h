/* The coordinator's event loop, with the threads that do its blocking work and the clock that it
 * goes by. Everything in src/coordinator runs on the loop's thread unless it says otherwise. */
#pragma once

#include <event2/event.h>

#include "base/clock.h"
#include "base/thread_pool.h"

struct event_loop {
    struct event_base *events;
    struct thread_pool *threads;
    struct event *timer;
    int64_t clock_offset_ms;
};

/* Fills a zeroed loop. Close it whatever the result. */
MUST_CHECK int event_loop_open(struct event_loop *loop, struct error *err);

/* Its threads must be idle. */
void event_loop_close(struct event_loop *loop);

/* Returns wall-clock time that never jumps while this process lives. */
static inline int64_t event_loop_now_ms(const struct event_loop *loop)
{
    return clock_steady_ms() + loop->clock_offset_ms;
}

/* Waits for events, until `wake_ms` at the latest, and runs the handlers of one batch. */
void event_loop_run_once(struct event_loop *loop, int64_t wake_ms);
