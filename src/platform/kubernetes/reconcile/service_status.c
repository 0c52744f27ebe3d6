#include "platform/kubernetes/reconcile/service_status.h"

#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/reconcile/deployment_patch.h"
#include "platform/kubernetes/reconcile/service_cache.h"

/* True if something keeps a pod from starting, and then `out` has the cause and the remedy. */
static bool explain_missing_pod(const struct worker_cache *cache, int64_t now_ms, struct buf *out)
{
    const struct fleet *fleet = &cache->fleet;
    struct evidence evidence = { fleet->spec, .owner = fleet->deployment.object };
    if (diagnose_wait(&evidence, out) != OUTLOOK_STARTING)
        return true;
    for (size_t i = 0; i < cache->member_count; i++) {
        const struct member *member = &cache->members[i];
        evidence = member_evidence(member, fleet->spec, now_ms);
        buf_set_len(out, 0);
        if (fleet_is_staying(member) && member_stage(member) == MEMBER_COMING &&
            diagnose_wait(&evidence, out) != OUTLOOK_STARTING)
            return true;
    }
    return false;
}

/* Where the kernel kills a whole container, its agent cannot tell of that. */
static bool is_short_of_memory(const struct worker_cache *cache)
{
    for (size_t i = 0; i < cache->member_count; i++) {
        const struct member *member = &cache->members[i];
        if (fleet_is_staying(member) && !fleet_is_ready(member) &&
            pod_status_is(pod_status_container(member->pod.object), "lastState.terminated.reason",
                          "OOMKilled"))
            return true;
    }
    return false;
}

static void add_trouble(const struct worker_cache *cache, const struct cluster_run *run,
                        int64_t now_ms, struct buf *out)
{
    const struct fleet *fleet = &cache->fleet;
    AUTO(buf_free) struct buf why = { 0 };
    if (fleet->obstacle || cache->trouble) {
        buf_addf(out, "its replicas cannot be changed: %s",
                 fleet->obstacle ? fleet->obstacle : cache->trouble);
    } else if (fleet->service.gone) {
        buf_addf(out, "its Service has been deleted; `drover resume %s` makes it again", run->name);
    } else if (!explain_missing_pod(cache, now_ms, &why)) {
        if (is_short_of_memory(cache))
            buf_adds(out, "a replica ran out of memory; raise `resources.memory`");
    } else if (rollout_is_cornered(cache, now_ms)) {
        buf_addf(out,
                 "the update waits for room beside the only replica, which goes on serving "
                 "(`drover stop %s` and `drover resume %s` replace it, with a gap): %s",
                 run->name, run->name, why.data);
    } else {
        buf_addf(out, "a replica cannot start: %s", why.data);
    }
}

void fleet_report(const struct worker_cache *cache, const struct cluster_run *run,
                  const char *namespace, int64_t now_ms, json_t *entry)
{
    const json_t *service = cache->fleet.service.object;
    const json_t *port = json_array_get(json_at(service, "spec.ports"), 0);
    const json_t *ingress = json_array_get(json_at(service, "status.loadBalancer.ingress"), 0);
    const char *host = json_get_text(ingress, json_at(ingress, "hostname") ? "hostname" : "ip");
    json_object_set_new(entry, "address", json_sprintf("%s.%s.svc", run->name, namespace));
    json_object_set_new(
        entry, "port",
        json_integer(port ? json_get_int(port, "port") : cache->fleet.spec->serve.service_port));
    if (host)
        json_object_set_new(entry, "external", json_text(host));
    if (json_get_int(port, "nodePort"))
        json_object_set_new(entry, "node_port", json_integer(json_get_int(port, "nodePort")));

    AUTO(buf_free) struct buf trouble = { 0 };
    add_trouble(cache, run, now_ms, &trouble);
    if (trouble.len > 0)
        json_object_set_new(entry, "trouble", json_text(trouble.data));
}
