/* Lays one part of a pod over another, by the rules in docs/reference/pods.md. */
#pragma once

#include "base/json.h"

/* Changes the object `pod`, which shares nothing with `patch` afterwards. */
void pod_merge_over(json_t *pod, const json_t *patch);

/* The item of `list` whose `key` is the text `value`, or NULL. It is borrowed. */
json_t *pod_merge_find(const json_t *list, const char *key, const char *value);
