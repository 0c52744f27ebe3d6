/* The objects that `drover setup` creates in a cluster, once for all runs. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "spec/spec.h"

/* Returns a new array of the objects that a profile describes, in the order in which to create
 * them. The account comes after its RoleBinding, since a run that finds the account assumes that it
 * has its rights. */
json_t *namespace_setup_objects(const struct spec *spec, const char *namespace);

enum apply_result {
    APPLY_CREATED,
    APPLY_UPDATED,
    APPLY_UNCHANGED,
};

/* Applies one object. If it already exists as described, the right to read it is enough. */
MUST_CHECK int namespace_setup_apply(struct kube *kube, const json_t *object,
                                     enum apply_result *out, struct error *err);

/* Returns -1 with the ERR_INVALID for a namespace that does not exist. */
int namespace_setup_fail_missing(const struct kube *kube, const struct spec *spec,
                                 struct error *err);
