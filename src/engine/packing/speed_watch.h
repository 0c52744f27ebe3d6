/* Turns what happens on a GPU into evidence for the speed model, and tells the level rule of it. */
#pragma once

#include "engine/packing/packing_state.h"

/* The time of an event, and what the watch needs to know of the engine's clocks. */
struct watch_clock {
    int64_t now_ms;
    int64_t origin_ms;  /* the run's elapsed time is the time since this */
    int64_t measure_ms; /* for which readings are averaged; steps are timed over a part of it */
};

/* Brings the GPU's sums up to the present. Call before its attempts change. */
void speed_watch_advance(const struct packing_knowledge *known, struct watched_gpu *gpu,
                         int64_t now_ms);

/* Takes an attempt's counters. Returns true if anything was learnt. */
bool speed_watch_on_progress(struct packing_knowledge *known, struct watched_gpu *gpu,
                             struct watched_attempt *attempt, const double values[COUNTER_COUNT],
                             struct watch_clock clock);

/* Takes a reading of utilisation, from 0 to 1. */
void speed_watch_on_reading(struct packing_knowledge *known, struct watched_gpu *gpu, double busy,
                            struct watch_clock clock);

/* Takes an attempt that has ended well, and is still on the GPU. `is_whole` says that it did all of
 * its task's work. */
void speed_watch_on_success(struct packing_knowledge *known, const struct watched_gpu *gpu,
                            const struct watched_attempt *attempt, bool is_whole,
                            struct watch_clock clock);
