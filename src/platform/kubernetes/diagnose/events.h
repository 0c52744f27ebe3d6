#pragma once

#include "platform/kubernetes/api/client.h"

/* Appends the events of `object`, which may be NULL, to an array. They only add detail to a
 * diagnosis, so those that cannot be had are left out. */
void events_add(struct kube *kube, const json_t *object, json_t *events);
