/* Decides from a task's output and use of the CPU and the GPU whether it has stalled. A *quiet
 * spell* is a time in which it has printed nothing and done no work. These functions are pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* No shorter quiet spell is a stall. */
#define STALL_FLOOR_MS (2 * MINUTE_MS)

/* Stands for the longest quiet spell of a task's peers if it has none. */
#define STALL_NO_PEERS (-1)

/* What has been seen of one attempt. A zeroed struct has seen nothing. */
struct quiet_spells {
    int64_t current_ms;
    int64_t longest_ms; /* of those that have ended */
    int64_t surplus_ms; /* the recent CPU time beyond a trickle */
    int64_t seen_ms;    /* when the last reading came, or 0 */
};

/* What one of an attempt's workers has measured of it. */
struct stall_reading {
    int64_t cpu_ms; /* used within `interval_ms` */
    int64_t interval_ms;
    bool uses_gpu;
};

/* Ends the current spell, as any output does. */
void quiet_spells_end(struct quiet_spells *spells);

/* Extends or ends the current spell. Only time that readings cover counts, so a long gap between
 * them adds little. `floor_ms` is STALL_FLOOR_MS, except in tests. */
void quiet_spells_add(struct quiet_spells *spells, struct stall_reading reading, int64_t floor_ms,
                      int64_t now_ms);

/* True if the current spell is far longer than `peers_ms`, the longest of the attempt's peers, or
 * without peers than its own earlier ones. False if the readings have stopped. */
bool stall_rule_holds(const struct quiet_spells *spells, int64_t peers_ms, int64_t floor_ms,
                      int64_t now_ms);

/* Returns the usual longest spell of a run's tasks, once one more has ended well. That is never 0,
 * which is for a run that has had no such task. A rare long spell is gradually forgotten. */
int64_t stall_rule_learn(int64_t usual_ms, const struct quiet_spells *ended);
