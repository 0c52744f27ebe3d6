/* The workers that the backend wants on the cluster, and the latest state of their Jobs and pods.
 * The coordinator's loop, the informers and the reconciler share it, so hold its lock for every
 * access between worker_cache_init() and worker_cache_free(). */
#pragma once

#include <pthread.h>

#include "platform/kubernetes/api/kinds.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/manifest/service_route.h"
#include "platform/kubernetes/reconcile/gpu_fallback.h"
#include "platform/kubernetes/reconcile/image_check.h"

/* The last known state of a Kubernetes object. */
struct cached_object {
    json_t *object; /* NULL if it was never seen */
    bool gone;
};

/* The extra state of a worker whose pod was created by a service's Deployment. */
struct cached_replica {
    char *name; /* the pod's name; NULL if the worker is not a replica */
    int64_t revision;
    int64_t ready_ms; /* since when its pod has been seen ready, if it is */
    bool is_current;  /* created from the current template */
    bool surplus;
    bool marked; /* the pod has the deletion cost of a surplus replica */
};

struct cached_worker {
    int64_t id; /* 0 for a replica that the engine has not adopted, or has released */
    struct cached_replica replica;
    bool for_prepare;
    const struct spec *finish; /* for the worker of `finish`, in place of the run's spec */
    int64_t memory_bytes;
    bool requires_spot;
    bool accepts_spot;       /* as in struct pod_plan */
    bool is_protected;       /* its Job shows that Karpenter may not evict it */
    bool names_flavor_label; /* its Job was made with the cache's `flavor_label` */
    bool adopted;
    bool awaits_pod_list; /* adopted, and no list of pods has come since */
    bool needs_job;       /* its Job has yet to be created */
    bool killed;          /* the engine has asked for it to end */
    struct cached_object job;
    struct cached_object pod;
    struct worker_image image;

    char *create_error; /* why its Job could not be created */
    json_t *events;
    int64_t added_ms;
    int64_t unschedulable_since_ms; /* NEVER_MS until the scheduler finds no node */
    int64_t gpu_retry_ms;   /* when to replace it for lack of its GPU; 0 until it lacks that */
    int64_t next_events_ms; /* when to fetch its events, if it is still pending then */
};

/* A Job or a pod that belongs to no worker, and is to be deleted. */
struct orphan {
    const struct kube_kind *kind;
    char *name;
};

/* The state of a service as a whole. Its functions are in service_cache.h. */
struct service_cache {
    const struct spec *spec; /* NULL unless the run is a service */
    char *template_id;       /* changes exactly when the replicas must be replaced */
    int64_t wanted;          /* the replica count from the engine; -1 until it is first set */
    int64_t written;         /* the count last written; -1 at first and after a failure */
    struct cached_object deployment; /* neither present nor gone until it has been listed */
    struct cached_object service_object;
    bool has_served; /* as in struct desired_replicas, like the next */
    bool is_idle;
    bool pods_listed;
    bool needs_template; /* the template must be written again, although its id is the same */

    /* See route_plan.h. */
    bool diverts;      /* the engine wants new connections to be held */
    bool has_balancer; /* one is listening */
    int64_t route_ms;  /* since when the Service has been seen with its route */
    int64_t settle_ms; /* in which every node follows a change */

    char *write_error;  /* why the last write failed */
    int64_t backoff_ms; /* between writes, until the watch shows a change */
    int64_t next_write_ms;
    int64_t next_pod_retry_ms;
    int64_t blocked_ms; /* since when an update has lacked capacity, or 0 */
};

struct worker_cache {
    pthread_mutex_t lock;
    pthread_cond_t changed;        /* wakes the reconciler */
    struct cached_worker *workers; /* oldest first */
    size_t worker_count;
    struct service_cache service;
    struct orphan *orphans;
    size_t orphan_count;
    struct revision_image image;
    struct strlist avoid_nodes;
    int64_t avoid_until_ms;
    struct gpu_fallback gpu_fallback;
    char *flavor_label; /* see flavor_check.h; set at most once */
    char *additions;    /* the workers' pod_policy_notice(), or NULL */
    char *watch_error;  /* why the cluster cannot be watched, or NULL */
    bool closing;
};

void worker_cache_init(struct worker_cache *cache);
void worker_cache_free(struct worker_cache *cache);

/* Holds the lock until the closing brace. */
#define WITH_CACHE_LOCKED(shared)                                                                  \
    AUTO(worker_cache_unlock) struct worker_cache *locked_ = worker_cache_lock(shared)
struct worker_cache *worker_cache_lock(struct worker_cache *cache);
void worker_cache_unlock(struct worker_cache *cache);
DEFINE_AUTO(struct worker_cache, worker_cache_unlock)

/* Returns NULL for an unknown worker. A pointer from this or worker_cache_add() is valid until the
 * lock is released, or a worker is added or dropped. */
struct cached_worker *worker_cache_find(const struct worker_cache *cache, int64_t worker);
struct cached_worker *worker_cache_add(struct worker_cache *cache, int64_t worker, int64_t now_ms);

/* Removes a worker, and makes its Job and pod orphans. */
void worker_cache_drop(struct worker_cache *cache, struct cached_worker *cached);

void worker_cache_add_orphan(struct worker_cache *cache, const struct kube_kind *kind,
                             const char *name);

/* Stores a copy of the parts of a Job or a pod that drover reads. */
void cached_object_set(struct cached_object *cached_object, const json_t *object, bool deleted);

/* Applies one change from the watch of the workers' Jobs or pods. */
void worker_cache_update(struct worker_cache *cache, const struct kube_kind *kind, json_t *object,
                         bool deleted);

/* Applies a full list from the watch of the workers' Jobs or pods. Whatever it lacks is gone. */
void worker_cache_replace(struct worker_cache *cache, const struct kube_kind *kind,
                          json_t *objects);

enum pod_phase {
    POD_PHASE_PENDING,
    POD_PHASE_RUNNING,
    POD_PHASE_ENDED,
};

enum pod_phase cached_worker_phase(const struct cached_worker *cached);

/* The result borrows from `cached`. */
struct pod_evidence cached_worker_evidence(const struct cached_worker *cached,
                                           const struct spec *spec, int64_t now_ms);

/* The node of the worker's pod. NULL if it has none, or if `cached` is NULL. */
const char *cached_worker_node(const struct cached_worker *cached);

/* Has new workers prefer other nodes for BACKEND_AVOID_MS. `node` may be NULL. */
void worker_cache_avoid_node(struct worker_cache *cache, const char *node);
