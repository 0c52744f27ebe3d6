/* Whether a run would get its volumes. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "spec/spec.h"

/* Rehearses a new run's claim. Adds the storage class that it would get, if any, to `class`. */
MUST_CHECK int storage_check_check_claim(struct kube *kube, const struct cluster_run *run,
                                         const struct spec *spec, struct buf *class,
                                         struct strlist *warnings, struct error *err);

/* ERR_INVALID if a claim in `volumes` does not exist. */
MUST_CHECK int storage_check_check_volumes(struct kube *kube, const struct spec *spec,
                                           struct error *err);
