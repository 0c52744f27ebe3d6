/* How much a run holds: shares of a GPU, memory that may grow, and `autoscale`. */
#pragma once

#include "spec/value_type.h"

extern const struct form form_gpus; /* int64_t; it sets `sharers` and `gpu_auto` too */

/* Call it once the kind is known. ERR_INVALID if those keys do not go with the rest. */
MUST_CHECK int capacity_settle(struct spec *spec, struct error *err);
