/* Measures how much of an attempt goes into what `preload` would save: starting Python, and
 * importing installed libraries. modules/_drover_startup.py does the timing inside the command, and
 * leaves the result in a file. */
#pragma once

#include "wire/message.h"

/* It makes modules/sitecustomize.py start the timing, and names the file. */
#define STARTUP_VARIABLE "_DROVER_STARTUP"

/* A zeroed one is ready. It lasts from one attempt of a runner to the next. */
struct startup_timer {
    bool is_timing;   /* the current attempt */
    int64_t attempts; /* how many it has timed */
    bool was_brief;   /* the last attempt was too short to have anything worth saving */
};

/* True for a trial that does not use `preload`, although its command would allow that. */
bool startup_timer_applies_to(const struct assignment *assignment);

/* Adds the variable that asks Python for the time, if the timer applies. It does not after a brief
 * attempt, so that trivial trials pay nothing. */
void startup_timer_begin(struct startup_timer *timer, const struct assignment *assignment,
                         const char *work_dir, struct strlist *variables);

/* Call once the command has ended. Sets the ending's `startup_ms` and `startup_is_avoidable`. */
void startup_timer_end(struct startup_timer *timer, const char *work_dir, int64_t duration_ms,
                       struct ending *ending);
