#include "platform/kubernetes/preflight/sleep_network_check.h"

#include "base/text.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/preflight/node_constraints.h"

struct direction {
    const char *type;
    const char *rules;
    const char *peers;
};

static const struct direction ingress = { "Ingress", "spec.ingress", "from" };
static const struct direction egress = { "Egress", "spec.egress", "to" };

/* What the policies allow one pod in one direction, on one POD_SERVING_PORT. */
struct allowance {
    const char *policy; /* one that restricts it; NULL if every peer is allowed */
    json_t *peers;      /* the allowed NetworkPolicyPeers */
};

static void allowance_free(struct allowance *allowance)
{
    json_decref(allowance->peers);
}
DEFINE_AUTO_STRUCT(struct allowance, allowance_free)

static bool covers_port(const json_t *rule, int port)
{
    const json_t *entries = json_object_get(rule, "ports");
    size_t i;
    const json_t *entry;
    json_array_foreach (entries, i, entry) {
        const char *protocol = json_get_text(entry, "protocol");
        int64_t first = json_get_int(entry, "port");
        if ((!protocol || text_equal(protocol, "TCP")) &&
            (!json_object_get(entry, "port") ||
             text_equal(json_get_text(entry, "port"), POD_SERVING_PORT) ||
             (first <= port && port <= MAX(first, json_get_int(entry, "endPort")))))
            return true;
    }
    return json_array_size(entries) == 0;
}

static struct allowance find_allowance(const json_t *policies, const struct direction *direction,
                                       const json_t *labels, int port)
{
    struct allowance allowance = { .peers = json_array() };
    bool allows_all = false;
    size_t i;
    const json_t *policy;
    json_array_foreach (policies, i, policy) {
        AUTO(strlist_free) struct strlist types = { 0 };
        json_get_texts(json_object_get(policy, "spec"), "policyTypes", &types);
        if (!strlist_has(&types, direction->type) ||
            !labels_meet_selector(labels, json_at(policy, "spec.podSelector")))
            continue;
        allowance.policy = json_text_at(policy, "metadata.name");
        size_t j;
        const json_t *rule;
        json_array_foreach (json_at(policy, direction->rules), j, rule) {
            if (!covers_port(rule, port))
                continue;
            allows_all |= json_array_size(json_object_get(rule, direction->peers)) == 0;
            json_array_extend(allowance.peers, json_object_get(rule, direction->peers));
        }
    }
    if (allows_all)
        allowance.policy = NULL;
    return allowance;
}

static bool allows_pod(const struct allowance *allowance, const json_t *labels)
{
    for (size_t i = 0; i < json_array_size(allowance->peers); i++)
        if (labels_meet_selector(labels,
                                 json_at(json_array_get(allowance->peers, i), "podSelector")))
            return true;
    return !allowance->policy;
}

/* True if `wider` is the same peer, or selects every pod wherever that one selects some. */
static bool includes(const json_t *wider, const json_t *peer)
{
    const json_t *namespaces = json_object_get(wider, "namespaceSelector");
    const json_t *peer_namespaces = json_object_get(peer, "namespaceSelector");
    if (json_object_get(wider, "ipBlock") || json_object_get(peer, "ipBlock"))
        return json_equal(wider, peer);
    bool has_namespaces =
        namespaces ? json_object_size(namespaces) == 0 || json_equal(namespaces, peer_namespaces)
                   : !peer_namespaces;
    const json_t *pods = json_object_get(wider, "podSelector");
    return has_namespaces &&
           (json_object_size(pods) == 0 || json_equal(pods, json_object_get(peer, "podSelector")));
}

static bool allows_peer(const struct allowance *allowance, const json_t *peer)
{
    for (size_t i = 0; i < json_array_size(allowance->peers); i++)
        if (includes(json_array_get(allowance->peers, i), peer))
            return true;
    return false;
}

static bool allows_clients(const struct allowance *coordinator, const struct allowance *replicas)
{
    if (!coordinator->policy || !replicas->policy)
        return !coordinator->policy;
    size_t i;
    const json_t *peer;
    json_array_foreach (replicas->peers, i, peer) {
        const char *part = json_get_text(json_at(peer, "podSelector.matchLabels"), LABEL_PART);
        if (!text_equal(part, PART_COORDINATOR) && !allows_peer(coordinator, peer))
            return false;
    }
    return true;
}

static json_t *labels_of(const struct cluster_run *run, const struct spec *spec, int64_t worker)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO_JSON json_t *pod = manifest_dry_run_pod(
        &(struct pod_plan){ .run = run, .spec = spec, .argv = &argv, .worker = worker });
    return json_incref(json_at(pod, "metadata.labels"));
}

int sleep_network_check_policies(const json_t *policies, const struct cluster_run *run,
                                 const struct spec *spec, struct error *err)
{
    AUTO_JSON json_t *coordinator = labels_of(run, spec, 0);
    AUTO_JSON json_t *replica = labels_of(run, spec, PLAN_REPLICA);
    AUTO(allowance_free)
    struct allowance to_coordinator =
        find_allowance(policies, &ingress, coordinator, POD_BALANCER_PORT);
    AUTO(allowance_free)
    struct allowance to_replicas = find_allowance(policies, &ingress, replica, spec->serve.port);
    AUTO(allowance_free)
    struct allowance from_coordinator =
        find_allowance(policies, &egress, coordinator, spec->serve.port);
    if (!allows_clients(&to_coordinator, &to_replicas))
        return spec_refuse(spec, "autoscale.min", err,
                           "the NetworkPolicy %s keeps clients from the coordinator's pod, which "
                           "holds their connections while the service sleeps; "
                           "allow them the port named " POD_SERVING_PORT
                           " on all pods with the label " LABEL_RUN "=%s, or set this to 1",
                           to_coordinator.policy, run->name);
    const char *policy = !allows_pod(&to_replicas, coordinator)    ? to_replicas.policy
                         : !allows_pod(&from_coordinator, replica) ? from_coordinator.policy
                                                                   : NULL;
    if (policy)
        return spec_refuse(spec, "autoscale.min", err,
                           "the NetworkPolicy %s keeps the coordinator's pod from the replicas, to "
                           "which it passes the connections that wake the service; "
                           "let pods with the label " LABEL_RUN
                           "=%s reach each other on the port named " POD_SERVING_PORT
                           ", or set this to 1",
                           policy, run->name);
    return 0;
}

int sleep_network_check(struct kube *kube, const struct cluster_run *run, const struct spec *spec,
                        struct error *err)
{
    AUTO_JSON json_t *policies = NULL;
    if (!spec_may_sleep(spec))
        return 0;
    if (kube_list(kube, &kube_network_policies, (struct kube_selector){ 0 }, &policies, err) < 0)
        return err->kind == ERR_DENIED ? 0 : -1;
    return sleep_network_check_policies(policies, run, spec, err);
}
