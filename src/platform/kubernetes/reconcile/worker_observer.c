#include "platform/kubernetes/reconcile/worker_observer.h"

#include "base/test_override.h"
#include "platform/kubernetes/diagnose/capacity_outlook.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/resources.h"
#include "platform/kubernetes/reconcile/claim_retry.h"
#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/flavor_check.h"
#include "platform/kubernetes/reconcile/service_cache.h"

static const struct spec *spec_of(const struct worker_observer *self,
                                  const struct cached_worker *cached)
{
    return cached->finish ? cached->finish : self->spec;
}

static void release_worker(struct worker_observer *self, struct cached_worker *cached)
{
    if (cached->replica.name) {
        service_cache_release(self->cache, cached);
        return;
    }
    /* The watch may not have shown its Job yet. */
    AUTO_FREE char *job = names_worker(self->run, cached->id);
    if (!cached->job.object && !cached->needs_job)
        worker_cache_add_orphan(self->cache, &kube_jobs, job);
    worker_cache_drop(self->cache, cached);
}

/* True if a worker that asks for other nodes should replace this one. The text then says why. */
static bool needs_other_placement(struct worker_observer *self, struct cached_worker *cached,
                                  const struct pod_evidence *evidence)
{
    if (flavor_check_replaces(self->cache, cached, evidence->spec, &self->text))
        return true;
    if (cached->requires_spot)
        return spot_fallback_is_due(&self->fallback, evidence, &cached->unschedulable_since_ms,
                                    clock_steady_ms(), &self->text);
    bool avoids_spot = evidence->spec->resources.spot != SPOT_NEVER && cached->is_protected &&
                       !cached->accepts_spot;
    return avoids_spot && spot_fallback_must_accept_spot(&self->fallback, evidence,
                                                         &cached->unschedulable_since_ms,
                                                         clock_steady_ms(), &self->text);
}

/* A gang that let go of a worker that hopes for a spot node would keep it from ever falling back.
 */
static enum room room_of(const struct cached_worker *cached, const struct pod_evidence *evidence)
{
    enum room room = cached->create_error ? ROOM_LACKING : capacity_outlook_assess(evidence);
    return room == ROOM_LACKING && cached->pod.object && cached->requires_spot ? ROOM_UNKNOWN
                                                                               : room;
}

static struct worker_observation observe_pending(struct worker_observer *self,
                                                 struct cached_worker *cached)
{
    const char *api_error = cached->create_error ? cached->create_error : self->cache->watch_error;
    struct pod_evidence evidence =
        cached_worker_evidence(cached, spec_of(self, cached), clock_steady_ms());
    if (needs_other_placement(self, cached, &evidence) ||
        claim_retry_is_due(&self->claim_round_ms, &evidence, clock_steady_ms(), &self->text)) {
        release_worker(self, cached);
        return (struct worker_observation){ OBSERVED_GONE, buf_str(&self->text),
                                            .disrupted = true };
    }

    AUTO(buf_free) struct buf why = { 0 };
    enum start_state start_state = api_error ? POD_DELAYED : diagnose_pending(&evidence, &why);
    bool is_delayed = start_state != POD_STARTING;
    if (image_check_is_missing(self->cache, cached))
        buf_adds(
            &why,
            " (the tag named that image when this revision began; `--update` looks it up again)");
    else if (start_state == POD_BLOCKED && !cached->replica.name)
        buf_adds(&why, " (to change a key: `drover stop`, then `drover resume --set`)");
    AUTO_FREE char *cause =
        resources_adapt_remedy(evidence.spec, api_error ? api_error : buf_str(&why));
    buf_addf(&self->text, "%s %s: %s", cached->finish ? "the worker for finish" : "a worker",
             is_delayed ? "cannot start" : "is starting", cause);
    return (struct worker_observation){
        is_delayed ? OBSERVED_WAITING : OBSERVED_STARTING, .text = buf_str(&self->text),
        .is_admitted = cached->pod.object != NULL,
        .is_stuck =
            start_state == POD_BLOCKED || (is_delayed && !api_error && cached_worker_node(cached)),
        .room = room_of(cached, &evidence)
    };
}

static struct worker_observation observe_gone(struct worker_observer *self,
                                              struct cached_worker *cached)
{
    struct pod_evidence evidence =
        cached_worker_evidence(cached, spec_of(self, cached), clock_steady_ms());
    enum pod_termination pod_termination = POD_TERMINATION_ORDINARY;
    bool is_terminating =
        cached->replica.name && json_at(cached->pod.object, "metadata.deletionTimestamp");
    if (cached_worker_phase(cached) != POD_PHASE_ENDED && !is_terminating &&
        !pod_status_node_lost(cached->pod.object))
        buf_adds(&self->text, "was dismissed");
    else if (cached->pod.object)
        pod_termination = diagnose_termination(&evidence, &self->text);
    else
        buf_adds(&self->text, cached->replica.name ? "was deleted" : "lost its Job or its pod");
    xstrset(&self->node, cached_worker_node(cached));
    release_worker(self, cached);
    return (struct worker_observation){ OBSERVED_GONE,
                                        buf_str(&self->text),
                                        .node = self->node,
                                        .disrupted = pod_termination == POD_TERMINATION_DISRUPTED,
                                        .overran =
                                            pod_termination == POD_TERMINATION_OUT_OF_MEMORY ||
                                            pod_termination == POD_TERMINATION_OUT_OF_DISK,
                                        .out_of_memory =
                                            pod_termination == POD_TERMINATION_OUT_OF_MEMORY };
}

/* Returns true with an observation if the worker cannot see its GPU. */
static bool observe_gpu_failure(struct worker_observer *self, struct cached_worker *cached,
                                struct worker_observation *out)
{
    struct worker_cache *cache = self->cache;
    int64_t now_ms = clock_steady_ms();
    struct pod_evidence evidence = cached_worker_evidence(cached, spec_of(self, cached), now_ms);
    struct gpu_failure failure =
        gpu_fallback_examine(&cache->gpu_fallback, &evidence, cached->added_ms, now_ms);
    AUTO_FREE char *text = failure.text;
    if (!text)
        return false;
    if (failure.blames_node)
        worker_cache_avoid_node(cache, cached_worker_node(cached));
    if (!cached->gpu_retry_ms) {
        cached->gpu_retry_ms = now_ms + test_override_int("GPU_RETRY_MS", GPU_RETRY_MS);
        cache->service.needs_template = true;
        pthread_cond_signal(&cache->changed);
    }
    bool waits =
        failure.is_repeat && now_ms < cached->gpu_retry_ms && !cached->killed && !cached->pod.gone;
    buf_addf(&self->text, "%s%s", waits ? "a worker " : "", text);
    if (!waits)
        release_worker(self, cached);
    *out = (struct worker_observation){ waits ? OBSERVED_WAITING : OBSERVED_GONE,
                                        buf_str(&self->text),
                                        .is_admitted = true,
                                        .is_stuck = true,
                                        .room = ROOM_REFUSED,
                                        .disrupted = true };
    return true;
}

struct worker_observation worker_observer_observe(struct worker_observer *self, int64_t worker)
{
    WITH_CACHE_LOCKED(self->cache);
    struct cached_worker *cached = worker_cache_find(self->cache, worker);
    buf_set_len(&self->text, 0);
    if (!cached)
        return (struct worker_observation){ OBSERVED_GONE, .text = "never started" };
    struct worker_observation without_gpu;
    if (!deployment_needs_stop(&self->cache->service) &&
        observe_gpu_failure(self, cached, &without_gpu))
        return without_gpu;
    if (!cached->killed && image_check_replaces(self->cache, cached, &self->text)) {
        release_worker(self, cached);
        return (struct worker_observation){ OBSERVED_GONE, buf_str(&self->text),
                                            .disrupted = true };
    }
    switch (cached->killed ? POD_PHASE_ENDED : cached_worker_phase(cached)) {
    case POD_PHASE_PENDING:
        return observe_pending(self, cached);
    case POD_PHASE_RUNNING:
        if (image_check_state(self->cache, cached) != IMAGE_RIGHT)
            return (struct worker_observation){ OBSERVED_STARTING,
                                                "a worker is starting: its image is being checked",
                                                .is_admitted = true, .room = ROOM_HELD };
        buf_adds(&self->text, json_text_at(cached->pod.object, "metadata.name"));
        xstrset(&self->pod_address, json_text_at(cached->pod.object, "status.podIP"));
        return (struct worker_observation){ OBSERVED_RUNNING, self->text.data,
                                            .address = self->pod_address };
    case POD_PHASE_ENDED:
        break;
    }
    /* The run would end with its last worker, and leave a Deployment that makes more. */
    if (cached->replica.name && deployment_needs_stop(&self->cache->service))
        return (struct worker_observation){ OBSERVED_STARTING,
                                            .text = "the replicas' Deployment is being stopped" };
    return observe_gone(self, cached);
}

void worker_observer_free(struct worker_observer *self)
{
    buf_free(&self->text);
    free(self->node);
    free(self->pod_address);
}
