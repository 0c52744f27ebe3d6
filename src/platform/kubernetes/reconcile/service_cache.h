/* A service's part of the roster: what the engine has lined up, and what the watches show of the
 * Deployment, the Service and the pods. A pod becomes a member when it is first seen, and a worker
 * when the engine adopts it. All of it is pure, and called with the roster's lock held. */
#pragma once

#include "platform/backend.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

/* Holds `template_id`, in the Deployment's template and so in its pods. */
#define ANNOTATION_TEMPLATE "drover/template"

/* Of its ready pods, a ReplicaSet that has too many deletes those with the lowest. */
#define ANNOTATION_COST "controller.kubernetes.io/pod-deletion-cost"
#define SURPLUS_COST "-1"

/* `model` is as for reconciler_start(). Its spec must outlive the fleet. */
void fleet_init(struct fleet *fleet, const struct pod_plan *model, const char *agent_address);

/* What a watch of the replicas' pods, their Deployment or their Service tells. */
void fleet_note(struct worker_cache *cache, const struct kube_kind *kind, const json_t *object,
                bool deleted, int64_t now_ms);
void fleet_note_all(struct worker_cache *cache, const struct kube_kind *kind, const json_t *objects,
                    int64_t now_ms);

void fleet_set_replicas(struct worker_cache *cache,
                        const struct desired_replicas *desired_replicas);

/* A pod that is no worker yet and is not leaving, or NULL. */
const struct member *fleet_find_new_replica(const struct worker_cache *cache);

/* The pod need not have been seen yet, or exist any more. */
void fleet_adopt(struct worker_cache *cache, int64_t worker, const char *pod, int64_t now_ms);

/* The engine is done with it. Its pod is deleted by force, and is never a newcomer again. */
void fleet_let_go(struct worker_cache *cache, struct member *member);

/* It is a replica whose pod has been seen, and is neither gone nor on its way out. */
bool fleet_is_staying(const struct member *member);

/* And Kubernetes sends it connections. */
bool fleet_is_ready(const struct member *member);

/* Whether a pod, or a Deployment's template, is of the template that is wanted. */
bool fleet_is_current(const struct fleet *fleet, const json_t *template);
