/* Fetches the trials of an earlier run, from which a sweep's search starts. */
#pragma once

#include "spec/spec.h"

#define WARM_START_MAX_TRIALS 1000
#define WARM_START_MAX_BYTES (1 * MIB)

/* Appends a JSON array of `params` and `value`, from the run that the spec's `warm_start` names.
 * That run is looked for on this machine, and then on the spec's profile. Fails with ERR_INVALID if
 * there is none, or if it has another metric or goal. It adds to the spec's warnings. The run
 * `own_name`, which may be NULL, is never chosen unless it is named in full. */
MUST_CHECK int warm_start_fetch(struct spec *spec, const char *own_name, struct buf *out,
                                struct error *err);

/* Gives a new array of at most `limit` of the trials, best first. If some must go, half of those
 * kept are the best, and half are spread evenly over the ranks of the rest. */
json_t *warm_start_select(const json_t *trials, bool maximize, size_t limit);
