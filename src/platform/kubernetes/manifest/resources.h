/* The resource requests and limits of a pod's container. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"

/* Returns a new object with `requests` and `limits`, or NULL if the container asks for nothing. */
json_t *resources_of(const struct pod_plan *plan);

/* Returns the CPU limit that the file gives a worker's container, or else its request, or 0. What
 * is added for admission does not count. */
int64_t resources_stated_millicpus(const struct spec *spec);

/* True if the limits include a GPU of any make, or a part of one. */
bool resources_have_gpu(const struct pod_plan *plan, const json_t *limits);

/* Returns how many GPUs a pod holds, given its `spec`. A partition or a share counts as one.
 * `gpu_resource` is one more name to count, or NULL. */
int64_t resources_count_gpus(const json_t *pod_spec, const char *gpu_resource);

/* Returns the spec key that asks for a resource, which may be named as in a quota: "resources.cpu"
 * for "limits.cpu". Returns NULL if no key does, as for "pods". */
const char *resources_key(const char *resource);

/* Returns a copy of a diagnosis in which each `resources` key is the one that sets this spec's. */
NEVER_NULL char *resources_adapt_remedy(const struct spec *spec, const char *text);
