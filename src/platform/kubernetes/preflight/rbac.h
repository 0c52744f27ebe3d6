/* Checks the user's permissions in the namespace, and chooses the coordinator's service account. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "spec/spec.h"

/* The user's rules from a SelfSubjectRulesReview. A permission that they do not show is checked
 * with an access review of its own, since a cloud's IAM roles are not listed. */
struct rbac {
    struct kube *kube;
    json_t *rules;
};

MUST_CHECK int rbac_load(struct kube *kube, struct rbac *out, struct error *err);

void rbac_free(struct rbac *rbac);
DEFINE_AUTO_STRUCT(struct rbac, rbac_free)

/* Fails with ERR_DENIED, naming each one, if the user lacks permissions that every run needs. */
MUST_CHECK int rbac_check(const struct rbac *rbac, struct error *err);

/* Appends a warning for each feature that needs further permissions which the user lacks. */
MUST_CHECK int rbac_check_extras(const struct rbac *rbac, struct strlist *warnings,
                                 struct error *err);

/* Sets `out` to the name of an existing service account, which lives as long as the spec, or to
 * NULL if the user may create one for each run. Fails if neither is possible. */
MUST_CHECK int rbac_choose_account(const struct rbac *rbac, const struct spec *spec,
                                   const char **out, struct strlist *warnings, struct error *err);

/* True if an array of RBAC rules allows the verb on every object of a resource, such as "jobs" or
 * "deployments/scale". */
bool rbac_in_rules(const json_t *rules, const char *group, const char *resource, const char *verb);
