/* Checks that a run would get its volumes. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"
#include "spec/spec.h"

/* Creates a new run's claim in a dry run, and appends to `class` the storage class that it would
 * get, if any. Fails with a cause and a remedy if the claim would be refused or could never be
 * bound. */
MUST_CHECK int storage_check_claim(struct kube *kube, const struct cluster_run *run,
                                   const struct spec *spec, struct buf *class,
                                   struct strlist *warnings, struct error *err);

/* Fails with ERR_INVALID if a claim in the spec's `volumes` does not exist. */
MUST_CHECK int storage_check_volumes(struct kube *kube, const struct spec *spec, struct error *err);
