/* Learns from a worker's readings what memory its tasks need, and says whether another one fits.
 * It treats the GPU's memory and the host's alike. */
#pragma once

#include "engine/packing/packing_state.h"

/* A CUDA context alone takes more, so a task below this has not used its GPU yet. */
#define GPU_IN_USE_BYTES (64 * MIB)

/* Takes a reading. An attempt may go on taking memory for `measure_ms` after its start-up. */
void memory_watch_on_reading(struct packing_knowledge *known, struct watched_gpu *gpu,
                             const double bytes[MEMORY_KINDS], int64_t measure_ms, int64_t now_ms);

/* Learns from the peak of a GPU's only attempt, however young that is. */
void memory_watch_learn_alone(struct packing_knowledge *known, struct watched_gpu *gpu);

/* Call after an attempt has joined or left the GPU. */
void memory_watch_on_change(struct watched_gpu *gpu);

/* Learns that the attempts on the GPU need more than `capacity_bytes`, which may be 0 for unknown.
 */
void memory_watch_on_shortage(struct packing_knowledge *known, struct watched_gpu *gpu,
                              enum memory_kind kind, double capacity_bytes);

/* Call when an attempt has ended well. */
void memory_watch_on_success(struct packing_knowledge *known,
                             const struct watched_attempt *attempt);

/* True if a task with these features is unlikely to exhaust the memory of a GPU that has others. */
bool memory_watch_fits(const struct packing_knowledge *known, const struct watched_gpu *gpu,
                       const struct trial_features *features,
                       const double capacity_bytes[MEMORY_KINDS]);

/* Returns how many typical tasks fit, which is at least 1. */
int64_t memory_watch_count_fitting(const struct memory_knowledge *memory);
