/* What a pod's container asks for. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"

/* A new object of `requests` and `limits`, or NULL if it asks for nothing. */
json_t *resources_of(const struct pod_plan *plan);

/* Whether these limits hold a GPU of any make, or a part of one. */
bool resources_have_gpu(const struct pod_plan *plan, const json_t *limits);

/* The key of the file that asks for a resource, which may be spelled as in a quota: "resources.cpu"
 * for "limits.cpu". NULL for one that no key asks for, such as "pods". */
const char *resources_key(const char *resource);
