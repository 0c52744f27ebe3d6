/* Lets a run share the namespace's GPU quota. In background threads it watches the other runs'
 * claims, probes the quota while the run lacks workers, and keeps the run's own claim on the
 * cluster. It watches all of the namespace's pods only once the quota has run out. */
#pragma once

#include "model/gpu_quota.h"
#include "platform/kubernetes/api/client.h"
#include "platform/kubernetes/manifest/manifest.h"

struct quota_sharer;

/* Borrows the client and all that `model`, the base of the workers' plans, points to. Gives NULL
 * for a run without GPUs, which the other functions accept. */
MUST_CHECK int quota_sharer_start(struct kube *kube, const struct pod_plan *model,
                                  struct quota_sharer **out, struct error *err);

/* Withdraws the run's claim, and frees the sharer. */
void quota_sharer_stop(struct quota_sharer *sharer);

/* The observe_quota() and request_gpus() of struct backend_ops. `spec` is that of the workers that
 * the run needs now, and must outlive the sharer. */
void quota_sharer_observe(struct quota_sharer *sharer, const struct spec *spec,
                          struct gpu_quota *quota);
void quota_sharer_request(struct quota_sharer *sharer, const struct gpu_request *request);
