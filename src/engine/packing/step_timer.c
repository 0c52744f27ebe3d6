#include "engine/packing/step_timer.h"

#include <math.h>

/* Returns true if the counter rose. */
static bool follow(struct counter_history *history, double value, int64_t now_ms)
{
    if (!isfinite(value))
        return false;
    if (!history->is_seen)
        *history = (struct counter_history){
            .is_seen = true, .first = value, .last = value, .first_ms = now_ms
        };
    bool rose = value > history->last;
    history->has_risen |= rose;
    history->has_fallen |= value < history->last;
    history->last = value;
    return rose;
}

static void begin_window(struct step_timer *timer, int64_t now_ms)
{
    timer->window_from = timer->counters[timer->counter].last;
    timer->window_from_ms = now_ms;
}

static void start(struct step_timer *timer, enum step_counter counter, int64_t now_ms)
{
    /* The first value came about as long after the start of training as the second after it. */
    int64_t first_ms = timer->counters[counter].first_ms;
    if (!timer->is_running) {
        timer->started_ms = now_ms;
        timer->training_since_ms = first_ms - (now_ms - first_ms);
    }
    timer->is_running = true;
    timer->counter = counter;
    timer->window_steps = 0;
    begin_window(timer, now_ms);
}

enum step_event step_timer_update(struct step_timer *timer, const double values[COUNTER_COUNT],
                                  int64_t window_ms, int64_t now_ms, double *step_ms)
{
    enum step_counter best = COUNTER_COUNT;
    bool rose = false;
    for (enum step_counter i = COUNTER_COUNT; i-- > 0;) {
        bool this_rose = follow(&timer->counters[i], values[i], now_ms);
        if (timer->counters[i].has_risen && !timer->counters[i].has_fallen) {
            best = i;
            rose = this_rose;
        }
    }
    if (!rose)
        return STEP_NOTHING;
    if (!timer->is_running || best != timer->counter) {
        start(timer, best, now_ms);
        timer->is_warm = now_ms - timer->counters[best].first_ms >= window_ms;
        return STEP_STARTED;
    }

    double steps = timer->counters[best].last - timer->window_from;
    int64_t passed_ms = now_ms - timer->window_from_ms;
    if (passed_ms < (timer->window_steps ? window_ms / 4 + 1 : window_ms) ||
        steps < timer->window_steps)
        return STEP_NOTHING;
    begin_window(timer, now_ms);
    if (!timer->is_warm) {
        timer->is_warm = true;
        return STEP_STARTED;
    }
    if (!timer->window_steps)
        timer->window_steps = steps;
    *step_ms = (double)passed_ms / steps;
    return STEP_TIMED;
}

double step_timer_count(const struct step_timer *timer)
{
    const struct counter_history *history = &timer->counters[timer->counter];
    return timer->is_running ? fmax(history->last - history->first + 1, 1) : 0;
}
