/* Clocks and durations, in milliseconds. */
#pragma once

#include <stdint.h>

#define SECOND_NS INT64_C(1000000000)
#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define NEVER_MS INT64_MAX

/* The monotonic clock. It never jumps, and stands still while the machine is suspended. */
int64_t clock_steady_ms(void);

/* The time since the Unix epoch. */
int64_t clock_wall_ms(void);

/* Converts a deadline on the steady clock to a timeout for poll(): 0 once it has passed, and -1
 * for NEVER_MS. */
int clock_timeout_ms(int64_t deadline_ms);

/* Returns early if a signal is handled. */
void clock_sleep_ms(int64_t duration_ms);
