/* The part of the worker cache for a service: the replicas that the engine wants, and the latest
 * state of the Deployment, the Service and the pods. A pod is cached when it is first seen, and
 * gets a worker id when the engine adopts it. Nothing here does I/O. Hold the cache's lock. */
#pragma once

#include "platform/backend.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

/* The annotation that holds `template_id`, on the Deployment's template and so on its pods. */
#define ANNOTATION_TEMPLATE "drover/template"

/* When a ReplicaSet scales down, it deletes the ready pods with the lowest cost first. */
#define ANNOTATION_DELETION_COST "controller.kubernetes.io/pod-deletion-cost"
#define SURPLUS_COST "-1"

/* `model` is as for reconciler_start(). Its spec must outlive the cache. */
void service_cache_init(struct service_cache *service, const struct pod_plan *model,
                        const char *agent_address);

/* Applies one change from the watch of the replicas' pods, their Deployment or their Service. */
void service_cache_update(struct worker_cache *cache, const struct kube_kind *kind,
                          const json_t *object, bool deleted, int64_t now_ms);

/* Applies a full list from one of those watches. */
void service_cache_replace(struct worker_cache *cache, const struct kube_kind *kind,
                           const json_t *objects, int64_t now_ms);

void service_cache_set_replicas(struct worker_cache *cache,
                                const struct desired_replicas *desired_replicas);

/* Returns a pod that the engine has not adopted and that is not being deleted, or NULL. */
const struct cached_worker *service_cache_find_new_replica(const struct worker_cache *cache);

/* Gives the pod a worker id. The pod need not have been seen yet, or still exist. */
void service_cache_adopt(struct worker_cache *cache, int64_t worker, const char *pod,
                         int64_t now_ms);

/* Releases a replica that the engine is done with. Its pod is deleted by force, and is never
 * offered for adoption again. */
void service_cache_release(struct worker_cache *cache, struct cached_worker *cached);

/* True for a replica whose pod has been seen, has not ended, and is not being removed. */
bool cached_replica_is_active(const struct cached_worker *cached);

/* True for an active replica whose pod is Ready, and so gets connections. */
bool cached_replica_is_ready(const struct cached_worker *cached);

/* True if a pod, or a Deployment's pod template, has the current template id. */
bool service_cache_is_current(const struct service_cache *service, const json_t *template);
