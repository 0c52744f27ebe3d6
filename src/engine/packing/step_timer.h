/* Times an attempt's steps, from the counters that it prints or else from its reports.
 *
 * Steps are timed in windows that all have the same number of steps, so that pauses for evaluation
 * take the same share of them at any speed. The first window is left out as warm-up. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In the order of preference. A counter is better than the number of reports, since some scripts
 * report by the clock. */
enum step_counter {
    COUNTER_NAMED,
    COUNTER_STEP,
    COUNTER_EPOCH,
    COUNTER_REPORTS,
    COUNTER_COUNT
};

struct counter_history {
    bool is_seen;
    bool has_risen;
    bool has_fallen; /* as a step does that is counted within its epoch */
    double first;
    double last;
    int64_t first_ms;
};

/* A zeroed timer has seen nothing. */
struct step_timer {
    struct counter_history counters[COUNTER_COUNT];
    bool is_running;
    enum step_counter counter; /* that it follows */
    int64_t started_ms;        /* when it began to run */
    int64_t training_since_ms; /* an estimate, made then */
    double window_from;
    int64_t window_from_ms;
    bool is_warm;
    double window_steps; /* 0 until the first window after the warm-up has ended */
};

enum step_event {
    STEP_NOTHING,
    STEP_STARTED, /* a window begins whose steps cannot be compared with any earlier ones */
    STEP_TIMED,   /* a window has ended, and the next begins */
};

/* Takes the present value of each counter, or NaN. A window lasts at least `window_ms`. Sets
 * `step_ms` if it returns STEP_TIMED. */
enum step_event step_timer_update(struct step_timer *timer, const double values[COUNTER_COUNT],
                                  int64_t window_ms, int64_t now_ms, double *step_ms);

/* Returns how many steps it has seen. That is at least 1 if it runs, and otherwise 0. */
double step_timer_count(const struct step_timer *timer);
