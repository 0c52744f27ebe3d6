/* The keys that scale a run: GPU sharing, `resources.max_memory` and `autoscale`. */
#pragma once

#include "spec/value_type.h"

extern const struct value_type type_gpus; /* int64_t; it sets `tasks_per_gpu` and `gpu_auto` too */

/* Checks these keys against the rest, once the spec's kind is known. A conflict is ERR_INVALID, but
 * some keys that only the profile gave are dropped instead. */
MUST_CHECK int scaling_resolve(struct spec *spec, struct error *err);
