/* What to write next so that a service's Deployment is as lined up. It does no I/O, and is called
 * with the roster's lock held. A Deployment that is as it should be gets no write at all, so a new
 * coordinator disturbs nothing. */
#pragma once

#include "base/clock.h"
#include "platform/kubernetes/reconcile/worker_cache.h"

/* How long an update goes without room before an old replica makes some. A cluster autoscaler has
 * spoken by then. */
#define ROLLOUT_PATIENCE_MS (20 * SECOND_MS)

enum deployment_patch_kind {
    AMEND_NOTHING,  /* until `wake_ms`, or a change */
    AMEND_TEMPLATE, /* apply the whole Deployment, with `patch` laid over it */
    AMEND_SCALE,    /* the others patch it */
    AMEND_NUDGE,
    AMEND_COST, /* but for this, which patches `pod` */
};

/* It borrows nothing, so it outlasts the lock. */
struct deployment_patch {
    enum deployment_patch_kind kind;
    int64_t wake_ms;
    int64_t replicas;
    char *pod;
    bool marks; /* the pod as surplus, rather than the reverse */
    json_t *patch;
};

void deployment_patch_free(struct deployment_patch *deployment_patch);
DEFINE_AUTO_STRUCT(struct deployment_patch, deployment_patch_free)

struct deployment_patch rollout_decide(struct worker_cache *cache, int64_t now_ms);

/* `failure` is NULL if it was written. */
void rollout_note_write(struct worker_cache *cache, const struct deployment_patch *deployment_patch,
                        const char *failure, int64_t now_ms);

/* No replica is wanted, and the API server has not taken that in yet. */
bool rollout_owes_stop(const struct fleet *fleet);

/* Sets the count to what is wanted, whatever has been seen. */
struct deployment_patch rollout_scale(const struct fleet *fleet);

/* An update waits for room, and the only replica that is ready would have to go to make it. */
bool rollout_is_cornered(const struct worker_cache *cache, int64_t now_ms);
