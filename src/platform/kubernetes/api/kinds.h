/* The kinds of Kubernetes object that drover reads or writes. */
#pragma once

#include <stdbool.h>

struct kube_kind {
    const char *group; /* "" for the core group */
    const char *version;
    const char *name;   /* "ConfigMap" */
    const char *plural; /* "configmaps" */
    bool namespaced;
};

extern const struct kube_kind kube_access_reviews; /* SelfSubjectAccessReview */
extern const struct kube_kind kube_claims;
extern const struct kube_kind kube_config_maps;
extern const struct kube_kind kube_deployments;
extern const struct kube_kind kube_events;
extern const struct kube_kind kube_jobs;
extern const struct kube_kind kube_limit_ranges;
extern const struct kube_kind kube_namespaces;
extern const struct kube_kind kube_network_policies;
extern const struct kube_kind kube_nodes;
extern const struct kube_kind kube_pods;
extern const struct kube_kind kube_quotas;
extern const struct kube_kind kube_replica_sets;
extern const struct kube_kind kube_role_bindings;
extern const struct kube_kind kube_roles;
extern const struct kube_kind kube_rules_reviews; /* SelfSubjectRulesReview */
extern const struct kube_kind kube_secrets;
extern const struct kube_kind kube_self_reviews;
extern const struct kube_kind kube_service_accounts;
extern const struct kube_kind kube_services;
extern const struct kube_kind kube_storage_classes;
extern const struct kube_kind kube_volumes;

/* Looks a kind up by its `name`. Returns NULL if it is not listed here. */
const struct kube_kind *kube_kind_named(const char *name);
