/* How each kind of cluster labels a node with the model of its GPUs. */
#pragma once

#include "base/json.h"

#define GKE_ACCELERATOR "cloud.google.com/gke-accelerator"

/* Returns a new array of node selector requirements. A node that meets any of them has one of
 * `types`. */
json_t *gpu_types_requirements(const struct strlist *types);
