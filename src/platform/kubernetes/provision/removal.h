/* Removes a run from its cluster. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

/* Deletes all of a run's objects, by force where a dead node would keep them, and waits until they
 * are gone. If some remain after a minute, the error names them, and the root ConfigMap is kept so
 * that the removal can be tried again. */
MUST_CHECK int removal_delete_run(struct kube *kube, const struct cluster_run *run,
                                  struct error *err);
