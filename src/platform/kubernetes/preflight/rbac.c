#include "platform/kubernetes/preflight/rbac.h"

#include <string.h>

#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/pod_merge.h"

#define RBAC "rbac.authorization.k8s.io"
#define REVIEW_VERSION "authorization.k8s.io/v1"

enum purpose {
    FOR_EVERY_RUN,
    FOR_SERVICES,
    FOR_VOLUMES,
    FOR_RAY,
    FOR_OWN_ACCOUNT, /* which also takes all that the coordinator's Role grants */
};

static const struct need {
    enum purpose purpose;
    const char *group;
    const char *resource;
    const char *verbs[6];
} needs[] = {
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

static int ask(const struct rbac *rights, const char *group, const char *resource, const char *verb,
               bool *allowed, struct error *err)
{
    *allowed = rbac_in_rules(rights->rules, group, resource, verb);
    if (*allowed)
        return 0;
    const char *slash = strchr(resource, '/');
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *review =
        json_pack("{s:s, s:s, s:{s:{s:s, s:s, s:s%, s:s*, s:s}}}", "apiVersion", REVIEW_VERSION,
                  "kind", kube_access_reviews.name, "spec", "resourceAttributes", "namespace",
                  kube_place(rights->kube)->namespace, "group", group, "resource", resource,
                  strcspn(resource, "/"), "subresource", slash ? slash + 1 : NULL, "verb", verb);
    if (kube_create(rights->kube, review, &answer, err) < 0)
        return -1;
    *allowed = json_is_true(json_at(answer, "status.allowed"));
    return 0;
}

int rbac_load(struct kube *kube, struct rbac *out, struct error *err)
{
    AUTO_JSON json_t *answer = NULL;
    AUTO_JSON json_t *review =
        json_pack("{s:s, s:s, s:{s:s}}", "apiVersion", REVIEW_VERSION, "kind",
                  kube_rules_reviews.name, "spec", "namespace", kube_place(kube)->namespace);
    if (kube_create(kube, review, &answer, err) < 0)
        return -1;
    struct rbac rights = { kube, json_at(answer, "status.resourceRules") };

    /* One question spares the owner of a cloud's cluster all the others. */
    bool may_do_all = false;
    if (json_is_true(json_at(answer, "status.incomplete")) &&
        ask(&rights, "*", "*", "*", &may_do_all, err) < 0)
        return -1;
    rights.rules = may_do_all ? json_pack("[{s:[s], s:[s], s:[s]}]", "apiGroups", "*", "resources",
                                          "*", "verbs", "*")
                              : json_incref(rights.rules);
    *out = rights;
    return 0;
}

void rbac_free(struct rbac *rights)
{
    json_decref(rights->rules);
}

/* Adds the verbs that are missing, as in "get/list", and notes whether any is not. */
static int find_missing(const struct rbac *rights, const struct need *need, struct buf *verbs,
                        bool *has_any, struct error *err)
{
    for (const char *const *verb = need->verbs; *verb; verb++) {
        bool allowed;
        if (ask(rights, need->group, need->resource, *verb, &allowed, err) < 0)
            return -1;
        *has_any |= allowed;
        if (!allowed)
            buf_addf(verbs, "%s%s", verbs->len ? "/" : "", *verb);
    }
    return 0;
}

/* Adds them as in "get/list pods, patch jobs". */
static int list_missing(const struct rbac *rights, enum purpose purpose, struct buf *missing,
                        bool *has_any, struct error *err)
{
    for (size_t i = 0; i < ARRAY_LEN(needs); i++) {
        AUTO(buf_free) struct buf verbs = { 0 };
        if (needs[i].purpose == purpose &&
            find_missing(rights, &needs[i], &verbs, has_any, err) < 0)
            return -1;
        if (verbs.len)
            buf_addf(missing, "%s%s %s", missing->len ? ", " : "", verbs.data, needs[i].resource);
    }
    return 0;
}

int rbac_check_extras(const struct rbac *rights, struct strlist *warnings, struct error *err)
{
    static const char *const uses[] = {
        [FOR_SERVICES] = "updating a service, or `drover forward`,",
        [FOR_VOLUMES] = "`drover volume`, or `rm` with `storage.volume`,",
        [FOR_RAY] = "`launcher: ray`",
    };
    for (enum purpose purpose = FOR_SERVICES; purpose <= FOR_RAY; purpose++) {
        AUTO(buf_free) struct buf missing = { 0 };
        if (list_missing(rights, purpose, &missing, &(bool){ false }, err) < 0)
            return -1;
        if (missing.len)
            strlist_addf(warnings,
                         "you may not %s, so %s will fail; ask an administrator for the admin role",
                         missing.data, uses[purpose]);
    }
    return 0;
}

int rbac_check(const struct rbac *rights, struct error *err)
{
    AUTO(buf_free) struct buf missing = { 0 };
    bool has_any = false;
    if (list_missing(rights, FOR_EVERY_RUN, &missing, &has_any, err) < 0)
        return -1;
    const char *namespace = kube_place(rights->kube)->namespace;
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

/* Nobody may grant a right that they lack. Each of the Role's rules is for one resource. */
static int may_grant_role(const struct rbac *rights, bool for_service, bool *may, struct error *err)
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
            if (ask(rights, group, resource, verbs.items[j], may, err) < 0)
                return -1;
    }
    return 0;
}

static int may_make_account(const struct rbac *rights, bool for_service, bool *may,
                            struct error *err)
{
    *may = true;
    for (const struct need *need = needs; need < needs + ARRAY_LEN(needs); need++)
        for (size_t i = 0; *may && need->purpose == FOR_OWN_ACCOUNT && need->verbs[i]; i++)
            if (ask(rights, need->group, need->resource, need->verbs[i], may, err) < 0)
                return -1;
    return may_grant_role(rights, for_service, may, err);
}

int rbac_choose_account(const struct rbac *rights, const struct spec *spec, const char **out,
                        struct strlist *warnings, struct error *err)
{
    const char *named = spec->cluster.service_account;
    bool own = false;
    if (!named && may_make_account(rights, spec->kind == SPEC_SERVICE, &own, err) < 0)
        return -1;
    const char *existing = named ? named : SHARED_ACCOUNT;
    *out = own ? NULL : existing;
    if (own || kube_get(rights->kube, &kube_service_accounts, existing, NULL, err) == 0)
        return 0;

    const char *namespace = kube_place(rights->kube)->namespace;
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
