#include "platform/kubernetes/api/kinds.h"

#include "base/text.h"

#define RBAC "rbac.authorization.k8s.io"

const struct kube_kind kube_access_reviews = { "authorization.k8s.io", "v1",
                                               "SelfSubjectAccessReview",
                                               "selfsubjectaccessreviews", false };
const struct kube_kind kube_claims = { "", "v1", "PersistentVolumeClaim", "persistentvolumeclaims",
                                       true };
const struct kube_kind kube_config_maps = { "", "v1", "ConfigMap", "configmaps", true };
const struct kube_kind kube_deployments = { "apps", "v1", "Deployment", "deployments", true };
const struct kube_kind kube_events = { "", "v1", "Event", "events", true };
const struct kube_kind kube_jobs = { "batch", "v1", "Job", "jobs", true };
const struct kube_kind kube_limit_ranges = { "", "v1", "LimitRange", "limitranges", true };
const struct kube_kind kube_namespaces = { "", "v1", "Namespace", "namespaces", false };
const struct kube_kind kube_network_policies = { "networking.k8s.io", "v1", "NetworkPolicy",
                                                 "networkpolicies", true };
const struct kube_kind kube_nodes = { "", "v1", "Node", "nodes", false };
const struct kube_kind kube_pods = { "", "v1", "Pod", "pods", true };
const struct kube_kind kube_quotas = { "", "v1", "ResourceQuota", "resourcequotas", true };
const struct kube_kind kube_replica_sets = { "apps", "v1", "ReplicaSet", "replicasets", true };
const struct kube_kind kube_role_bindings = { RBAC, "v1", "RoleBinding", "rolebindings", true };
const struct kube_kind kube_roles = { RBAC, "v1", "Role", "roles", true };
const struct kube_kind kube_rules_reviews = { "authorization.k8s.io", "v1",
                                              "SelfSubjectRulesReview", "selfsubjectrulesreviews",
                                              false };
const struct kube_kind kube_secrets = { "", "v1", "Secret", "secrets", true };
const struct kube_kind kube_self_reviews = { "authentication.k8s.io", "v1", "SelfSubjectReview",
                                             "selfsubjectreviews", false };
const struct kube_kind kube_service_accounts = { "", "v1", "ServiceAccount", "serviceaccounts",
                                                 true };
const struct kube_kind kube_services = { "", "v1", "Service", "services", true };
const struct kube_kind kube_storage_classes = { "storage.k8s.io", "v1", "StorageClass",
                                                "storageclasses", false };
const struct kube_kind kube_volumes = { "", "v1", "PersistentVolume", "persistentvolumes", false };

const struct kube_kind *kube_kind_named(const char *name)
{
    static const struct kube_kind *const kinds[] = {
        &kube_access_reviews, &kube_claims,
        &kube_config_maps,    &kube_deployments,
        &kube_events,         &kube_jobs,
        &kube_limit_ranges,   &kube_namespaces,
        &kube_nodes,          &kube_pods,
        &kube_quotas,         &kube_replica_sets,
        &kube_role_bindings,  &kube_roles,
        &kube_rules_reviews,  &kube_secrets,
        &kube_self_reviews,   &kube_service_accounts,
        &kube_services,       &kube_storage_classes,
        &kube_volumes,        &kube_network_policies,
    };
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        if (text_equal(kinds[i]->name, name))
            return kinds[i];
    return NULL;
}
