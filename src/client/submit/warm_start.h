/* The trials of an earlier run, from which a sweep's search starts. */
#pragma once

#include "spec/spec.h"

#define WARM_START_MAX_TRIALS 1000
#define WARM_START_MAX_BYTES (1 * MIB)

/* Adds a JSON array of `params` and `value`, from the run that the spec's `warm_start` names: one
 * that this machine knows, or else one on the spec's profile. ERR_INVALID, with the key's place, if
 * there is none or it was scored otherwise. Warnings go to the spec's. A title never means
 * the run `own_name`, which is NULL for one that does not exist yet. */
MUST_CHECK int warm_start_fetch(struct spec *spec, const char *own_name, struct buf *out,
                                struct error *err);

/* Gives a new array of at most `limit` of the trials, best first. If some must go, half of those
 * kept are the best, and half are spread evenly over the ranks of the rest. */
json_t *warm_start_select(const json_t *trials, bool maximize, size_t limit);
