/* Decides the next write that brings a service's Deployment to the desired state. It does no I/O.
 * Hold the cache's lock. A Deployment that already matches gets no write, so a new coordinator
 * disturbs nothing. */
#pragma once

#include "base/clock.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

/* How long an update waits for capacity before an old replica is removed to free some. A cluster
 * autoscaler has reacted by then. */
#define ROLLOUT_CAPACITY_WAIT_MS (20 * SECOND_MS)

enum deployment_patch_kind {
    PATCH_NONE,          /* nothing to do until `wake_ms`, or a change */
    PATCH_TEMPLATE,      /* apply the whole Deployment, with `patch` merged into it */
    PATCH_SCALE,         /* patch the Deployment's replica count and maxUnavailable */
    PATCH_RETRY_PODS,    /* patch an annotation, so that refused pods are tried again */
    PATCH_DELETION_COST, /* patch the deletion cost of `pod` */
    PATCH_SERVICE,       /* patch the Service to what the run made it, with `route` */
    PATCH_IMAGE,         /* patch the image of `pod` */
};

/* Owns all that it points to, so it stays valid after the lock is released. */
struct deployment_patch {
    enum deployment_patch_kind kind;
    int64_t wake_ms;
    int64_t replicas;
    enum service_route route;
    char *pod;
    char *image; /* for the template; NULL for the spec's */
    bool marks;  /* true to mark the pod as surplus, false to remove the mark */
    json_t *patch;
};

void deployment_patch_free(struct deployment_patch *patch);
DEFINE_AUTO_STRUCT(struct deployment_patch, deployment_patch_free)

struct deployment_patch deployment_patch_next(struct worker_cache *cache, int64_t now_ms);

/* Records the result of a write. `failure` is its error message, or NULL if it succeeded. */
void deployment_patch_record(struct worker_cache *cache, const struct deployment_patch *patch,
                             const char *failure, int64_t now_ms);

/* True if no replica is wanted, and the API server has not accepted that count yet. */
bool deployment_needs_stop(const struct service_cache *service);

/* Returns a patch that sets the replica count to the wanted one, whatever the cache shows. */
struct deployment_patch deployment_patch_scale(const struct service_cache *service);

/* True if an update lacks capacity that only removing the last ready replica would free. */
bool deployment_update_is_stuck(const struct worker_cache *cache, int64_t now_ms);
