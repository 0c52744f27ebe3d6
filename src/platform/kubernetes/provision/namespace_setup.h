/* What `drover setup` makes in a cluster, once for all runs. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "spec/spec.h"

/* A new array of the objects that a profile describes, in the order in which to make them. The
 * account follows its RoleBinding, since a run that finds it takes it to have its rights. */
json_t *namespace_setup_objects(const struct spec *spec, const char *namespace);

enum laid {
    LAID_CREATED,
    LAID_UPDATED,
    LAID_UNCHANGED,
};

/* Applies one of them. If it is there as described, that takes no right but to read it. */
MUST_CHECK int namespace_setup_lay(struct kube *kube, const json_t *object, enum laid *out,
                                   struct error *err);

/* Yields -1 and the ERR_INVALID for a namespace that does not exist. */
int namespace_setup_refuse_namespace(const struct kube *kube, const struct spec *spec,
                                     struct error *err);
