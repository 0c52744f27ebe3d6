#include "platform/kubernetes/preflight/rbac.h"

#include <string.h>

#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "spec/workload_traits.h"

#define RBAC "rbac.authorization.k8s.io"
#define REVIEW_VERSION "authorization.k8s.io/v1"

enum purpose {
    FOR_EVERY_RUN,
    FOR_SERVICES,
    FOR_VOLUMES,
    FOR_RAY,
    FOR_OWN_ACCOUNT, /* also needs all that the coordinator's Role grants */
};

static const struct permission {
    enum purpose purpose;
    const char *group;
    const char *resource;
    const char *verbs[6];
} permissions[] = {
    { FOR_EVERY_RUN, "", "configmaps", { "create", "get", "list", "patch", "delete" } },
    { FOR_EVERY_RUN, "", "secrets", { "create", "get", "list", "patch", "delete" } },
    { FOR_EVERY_RUN, "", "persistentvolumeclaims", { "create", "get", "list", "patch", "delete" } },
    { FOR_EVERY_RUN, "", "services", { "create", "list", "delete" } },
    { FOR_EVERY_RUN, "apps", "deployments", { "create", "get", "list", "delete" } },
    { FOR_EVERY_RUN, "apps", "deployments/scale", { "patch" } },
    { FOR_EVERY_RUN, "apps", "replicasets", { "list", "delete" } },
    { FOR_EVERY_RUN, "batch", "jobs", { "list", "delete" } },
    { FOR_EVERY_RUN, "", "pods", { "create", "list", "delete" } },
    { FOR_EVERY_RUN, "", "pods/portforward", { "get", "create" } },
    { FOR_EVERY_RUN, "", "events", { "list" } },
    { FOR_SERVICES, "", "services", { "patch" } },
    { FOR_SERVICES, "", "pods", { "watch" } },
    { FOR_VOLUMES, "batch", "jobs", { "create", "patch" } },
    { FOR_RAY, "networking.k8s.io", "networkpolicies", { "create", "list", "delete" } },
    { FOR_OWN_ACCOUNT, RBAC, "roles", { "create", "list", "delete" } },
    { FOR_OWN_ACCOUNT, RBAC, "rolebindings", { "create", "list", "delete" } },
    { FOR_OWN_ACCOUNT, "", "serviceaccounts", { "create", "list", "delete" } },
};

static bool covers(const json_t *rule, const char *list, const char *word)
{
    AUTO(strlist_free) struct strlist words = { 0 };
    json_get_texts(rule, list, &words);
    return strlist_has(&words, word) || strlist_has(&words, "*");
}

bool rbac_in_rules(const json_t *rules, const char *group, const char *resource, const char *verb)
{
    AUTO_FREE char *of_any = xasprintf("*%s", strchrnul(resource, '/'));
    for (size_t i = 0; i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        if (covers(rule, "apiGroups", group) && covers(rule, "verbs", verb) &&
            (covers(rule, "resources", resource) || covers(rule, "resources", of_any)) &&
            json_array_size(json_object_get(rule, "resourceNames")) == 0)
            return true;
    }
    return false;
}

static int can_i(const struct rbac *rbac, const char *group, const char *resource, const char *verb,
                 bool *allowed, struct error *err)
{
    *allowed = rbac_in_rules(rbac->rules, group, resource, verb);
    if (*allowed)
        return 0;
    const char *slash = strchr(resource, '/');
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *review =
        json_pack("{s:s, s:s, s:{s:{s:s, s:s, s:s%, s:s*, s:s}}}", "apiVersion", REVIEW_VERSION,
                  "kind", kube_access_reviews.name, "spec", "resourceAttributes", "namespace",
                  kube_target(rbac->kube)->namespace, "group", group, "resource", resource,
                  strcspn(resource, "/"), "subresource", slash ? slash + 1 : NULL, "verb", verb);
    if (kube_create(rbac->kube, review, &answer, err) < 0)
        return -1;
    *allowed = json_is_true(json_at(answer, "status.allowed"));
    return 0;
}

int rbac_load(struct kube *kube, struct rbac *out, struct error *err)
{
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *review =
        json_pack("{s:s, s:s, s:{s:s}}", "apiVersion", REVIEW_VERSION, "kind",
                  kube_rules_reviews.name, "spec", "namespace", kube_target(kube)->namespace);
    if (kube_create(kube, review, &answer, err) < 0)
        return -1;
    struct rbac rbac = { kube, json_at(answer, "status.resourceRules") };

    /* One review for everything saves a cloud cluster's administrator all the others. */
    bool may_do_all = false;
    if (json_is_true(json_at(answer, "status.incomplete")) &&
        can_i(&rbac, "*", "*", "*", &may_do_all, err) < 0)
        return -1;
    rbac.rules = may_do_all ? json_pack("[{s:[s], s:[s], s:[s]}]", "apiGroups", "*", "resources",
                                        "*", "verbs", "*")
                            : json_incref(rbac.rules);
    *out = rbac;
    return 0;
}

void rbac_free(struct rbac *rbac)
{
    json_decref(rbac->rules);
}

/* Appends the missing verbs, as in "get/list", and sets `has_any` if any verb is allowed. */
static int find_missing(const struct rbac *rbac, const struct permission *permission,
                        struct buf *verbs, bool *has_any, struct error *err)
{
    for (const char *const *verb = permission->verbs; *verb; verb++) {
        bool allowed;
        if (can_i(rbac, permission->group, permission->resource, *verb, &allowed, err) < 0)
            return -1;
        *has_any |= allowed;
        if (!allowed)
            buf_addf(verbs, "%s%s", verbs->len ? "/" : "", *verb);
    }
    return 0;
}

/* Appends the missing permissions, as in "get/list pods, patch jobs". */
static int list_missing(const struct rbac *rbac, enum purpose purpose, struct buf *missing,
                        bool *has_any, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(permissions); i++) {
        AUTO(buf_free) struct buf verbs = { 0 };
        if (permissions[i].purpose == purpose &&
            find_missing(rbac, &permissions[i], &verbs, has_any, err) < 0)
            return -1;
        if (verbs.len)
            buf_addf(missing, "%s%s %s", missing->len ? ", " : "", verbs.data,
                     permissions[i].resource);
    }
    return 0;
}

int rbac_check_extras(const struct rbac *rbac, struct strlist *warnings, struct error *err)
{
    static const char *const uses[] = {
        [FOR_SERVICES] = "updating a service, or `drover forward`,",
        [FOR_VOLUMES] = "`drover volume`, or `rm` with `storage.volume`,",
        [FOR_RAY] = "`launcher: ray`",
    };
    for (enum purpose purpose = FOR_SERVICES; purpose <= FOR_RAY; purpose++) {
        AUTO(buf_free) struct buf missing = { 0 };
        if (list_missing(rbac, purpose, &missing, &(bool){ false }, err) < 0)
            return -1;
        if (missing.len)
            strlist_addf(warnings,
                         "you may not %s, so %s will fail; ask an administrator for the admin role",
                         missing.data, uses[purpose]);
    }
    return 0;
}

int rbac_check(const struct rbac *rbac, struct error *err)
{
    AUTO(buf_free) struct buf missing = { 0 };
    bool has_any = false;
    if (list_missing(rbac, FOR_EVERY_RUN, &missing, &has_any, err) < 0)
        return -1;
    const char *namespace = kube_target(rbac->kube)->namespace;
    if (!has_any)
        return error_set(err, ERR_DENIED,
                         "the namespace \"%s\" does not exist, or you have no rights in it; set "
                         "`namespace` to yours, or ask an administrator for the admin role there",
                         namespace);
    if (missing.len)
        return error_set(err, ERR_DENIED,
                         "in the namespace \"%s\" you may not %s; ask an administrator for the "
                         "admin role there",
                         namespace, missing.data);
    return 0;
}

/* RBAC lets nobody grant a permission that they lack. Each of the Role's rules has one resource. */
static int may_grant_role(const struct rbac *rbac, bool for_service, bool *may, struct error *err)
{
    AUTO_JSON json_t *account = manifest_account(NULL, for_service);
    const json_t *rules =
        json_object_get(pod_merge_find(account, "kind", kube_roles.name), "rules");
    for (size_t i = 0; *may && i < json_array_size(rules); i++) {
        const json_t *rule = json_array_get(rules, i);
        const char *group = json_string_value(json_array_get(json_at(rule, "apiGroups"), 0));
        const char *resource = json_string_value(json_array_get(json_at(rule, "resources"), 0));
        AUTO(strlist_free) struct strlist verbs = { 0 };
        json_get_texts(rule, "verbs", &verbs);
        for (size_t j = 0; *may && j < verbs.len; j++)
            if (can_i(rbac, group, resource, verbs.items[j], may, err) < 0)
                return -1;
    }
    return 0;
}

static int may_make_account(const struct rbac *rbac, bool for_service, bool *may, struct error *err)
{
    *may = true;
    for (const struct permission *permission = permissions;
         permission < permissions + ARRAY_LEN(permissions); permission++)
        for (size_t i = 0; *may && permission->purpose == FOR_OWN_ACCOUNT && permission->verbs[i];
             i++)
            if (can_i(rbac, permission->group, permission->resource, permission->verbs[i], may,
                      err) < 0)
                return -1;
    return may_grant_role(rbac, for_service, may, err);
}

int rbac_choose_account(const struct rbac *rbac, const struct spec *spec, const char **out,
                        struct strlist *warnings, struct error *err)
{
    const char *named = spec->cluster.service_account;
    bool own = false;
    if (!named && may_make_account(rbac, workload_of(spec->kind)->serves_traffic, &own, err) < 0)
        return -1;
    const char *existing = named ? named : SHARED_ACCOUNT;
    *out = own ? NULL : existing;
    if (own || kube_get(rbac->kube, &kube_service_accounts, existing, NULL, err) == 0)
        return 0;

    const char *namespace = kube_target(rbac->kube)->namespace;
    if (err->kind == ERR_NOT_FOUND && named)
        return spec_refuse(spec, "service_account", err,
                           "the namespace \"%s\" has no account \"%s\"; name another, or remove "
                           "this key",
                           namespace, named);
    if (err->kind == ERR_NOT_FOUND)
        return error_set(err, ERR_DENIED,
                         "the coordinator needs an account, and you may not make one with its Role "
                         "in the namespace \"%s\"; have an administrator run `drover setup --on "
                         "%s` once, or apply what its --print gives",
                         namespace, spec->profile);
    if (err->kind != ERR_DENIED)
        return -1;
    if (!named)
        strlist_add(warnings,
                    "you may not look for the account \"" SHARED_ACCOUNT
                    "\" that `drover setup` makes, and a run cannot start without it; if "
                    "it is there, set `service_account: " SHARED_ACCOUNT "` in the profile");
    return 0;
}
