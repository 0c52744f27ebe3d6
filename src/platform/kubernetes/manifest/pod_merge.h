/* Merges a partial pod, such as the spec's `pod`, into another by the rules in
 * docs/reference/pods.md. */
#pragma once

#include "base/json.h"

/* Merges `patch` into the object `pod`. The two share no values afterwards. */
void pod_merge(json_t *pod, const json_t *patch);

/* Returns the item of `list` whose member `key` is the string `value`, or NULL. The item is
 * borrowed. */
json_t *pod_merge_find(const json_t *list, const char *key, const char *value);
