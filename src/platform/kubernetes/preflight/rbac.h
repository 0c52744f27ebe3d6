/* What a user must be allowed in the namespace, and which account follows for the coordinator. */
#pragma once

#include "platform/kubernetes/api/client.h"
#include "spec/spec.h"

/* The user's rules, as far as the cluster can list them. Whatever they do not show is asked about
 * one right at a time, since a cloud's own roles are in no list. */
struct rbac {
    struct kube *kube;
    json_t *rules;
};

MUST_CHECK int rbac_load(struct kube *kube, struct rbac *out, struct error *err);

void rbac_free(struct rbac *rights);
DEFINE_AUTO_STRUCT(struct rbac, rbac_free)

/* ERR_DENIED, naming each one, if the user lacks rights that every run needs. */
MUST_CHECK int rbac_check(const struct rbac *rights, struct error *err);

/* Appends a warning for each command that takes further rights which the user lacks. */
MUST_CHECK int rbac_check_extras(const struct rbac *rights, struct strlist *warnings,
                                 struct error *err);

/* Gives the name of an existing account, which lives as long as the spec, or NULL if the user may
 * make one for each run. */
MUST_CHECK int rbac_choose_account(const struct rbac *rights, const struct spec *spec,
                                   const char **out, struct strlist *warnings, struct error *err);

/* Whether an array of RBAC rules allows the verb on every object of a resource, such as "jobs" or
 * "deployments/scale". */
bool rbac_in_rules(const json_t *rules, const char *group, const char *resource, const char *verb);
