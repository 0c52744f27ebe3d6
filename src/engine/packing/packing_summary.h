/* Tells users what `gpu: auto` has found. */
#pragma once

#include "engine/packing/packing_state.h"

/* What some number of tasks on a GPU gave. */
struct level_speed {
    int64_t tasks;
    double speed; /* the GPU's total rate of work, as a multiple of that with one task */
    double error; /* the standard error of `speed` */
};

/* Fills `out` with the levels that were tried, from the lowest, and returns how many there are. */
size_t packing_summary_list_levels(const struct packing_knowledge *known,
                                   struct level_speed out[LEVEL_COUNT]);

/* Returns how many typical tasks fit in the memory of both a GPU and its host. */
int64_t packing_summary_count_fitting(const struct packing_knowledge *known);

/* Adds a sentence on how many tasks a GPU takes and why. */
void packing_summary_explain(const struct packing_knowledge *known, struct buf *out);
