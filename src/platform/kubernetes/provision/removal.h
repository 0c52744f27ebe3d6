#pragma once

#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/names.h"

/* Deletes all of a run's objects, by force where a dead node would keep them, and waits until they
 * are gone. If some stay, it names them and keeps the root, so that it can be tried again. */
MUST_CHECK int removal_run(struct kube *kube, const struct cluster_run *run, struct error *err);
