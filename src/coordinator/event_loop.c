#include "coordinator/event_loop.h"

/* The timer only has to end the wait. */
static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    (void)fd;
    (void)what;
    (void)argument;
}

int event_loop_open(struct event_loop *loop, struct error *err)
{
    loop->events = event_base_new();
    if (!loop->events)
        return error_set(err, ERR_SYSTEM, "could not make an event loop");
    loop->timer = evtimer_new(loop->events, on_timer, NULL);
    loop->clock_offset_ms = clock_wall_ms() - clock_steady_ms();
    return thread_pool_new(loop->events, &loop->threads, err);
}

void event_loop_close(struct event_loop *loop)
{
    if (!loop->events)
        return;
    thread_pool_free(loop->threads);
    event_free(loop->timer);
    event_base_free(loop->events);
}

void event_loop_run_once(struct event_loop *loop, int64_t wake_ms)
{
    int64_t left_ms = MIN(MAX(wake_ms - event_loop_now_ms(loop), 0), HOUR_MS);
    evtimer_add(loop->timer,
                (&(struct timeval){ left_ms / SECOND_MS, left_ms % SECOND_MS * 1000 }));
    event_base_loop(loop->events, EVLOOP_ONCE);
}
