#include "platform/kubernetes/manifest/manifest.h"

#include <inttypes.h>
#include <string.h>

#include "base/base64.h"
#include "base/text.h"
#include "platform/kubernetes/manifest/pod.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/quantity.h"

#define LABEL_KUEUE_QUEUE "kueue.x-k8s.io/queue-name"

#define NIL_UID "00000000-0000-0000-0000-000000000000"

#define VOLUME_HELPER_TTL_S 10 /* so that the client can see why it failed */

static json_t *run_labels(const struct cluster_run *run, const char *part)
{
    AUTO_FREE char *name = names_label(run->name);
    return json_pack("{s:s, s:s, s:s*}", LABEL_RUN, name, LABEL_ID, run->id, LABEL_PART, part);
}

static const char *coordinator_part(const struct pod_plan *plan)
{
    return plan->for_bind_watcher ? PART_BIND_WATCHER : PART_COORDINATOR;
}

static json_t *pod_labels(const struct pod_plan *plan)
{
    if (!plan->worker)
        return run_labels(plan->run,
                          plan->volume_helper_of ? PART_VOLUME_HELPER : coordinator_part(plan));
    bool is_replica = plan->worker == PLAN_REPLICA;
    json_t *labels = run_labels(plan->run, is_replica ? PART_REPLICA : PART_WORKER);
    json_object_set_new(labels, is_replica ? LABEL_REVISION : LABEL_WORKER,
                        json_sprintf("%" PRId64, is_replica ? plan->revision : plan->worker));
    return labels;
}

static json_t *selector_of(const struct cluster_run *run, const char *part)
{
    return json_pack("{s:s, s:s}", LABEL_ID, run->id, LABEL_PART, part);
}

/* Takes ownership of `labels`, which may be NULL, and of `body`, the members after metadata. */
static json_t *unowned(const struct kube_kind *kind, const char *name, json_t *labels, json_t *body)
{
    json_t *object =
        json_pack("{s:s++, s:s, s:{s:s, s:o*}}", "apiVersion", kind->group, *kind->group ? "/" : "",
                  kind->version, "kind", kind->name, "metadata", "name", name, "labels", labels);
    json_object_update_new(object, body);
    return object;
}

static void set_owner(json_t *object, const struct kube_kind *kind, const char *name,
                      const char *uid)
{
    json_object_set_new(json_object_get(object, "metadata"), "ownerReferences",
                        json_pack("[{s:s++, s:s, s:s, s:s}]", "apiVersion", kind->group,
                                  *kind->group ? "/" : "", kind->version, "kind", kind->name,
                                  "name", name, "uid", uid));
}

static json_t *with_run_owner(const struct cluster_run *run, json_t *object)
{
    if (run->owner)
        json_object_set_new(json_object_get(object, "metadata"), "annotations",
                            json_pack("{s:o}", ANNOTATION_OWNER, json_text(run->owner)));
    return object;
}

static json_t *owned(const struct cluster_run *run, const struct kube_kind *kind, const char *name,
                     json_t *labels, json_t *body)
{
    json_t *object = with_run_owner(run, unowned(kind, name, labels, body));
    AUTO_FREE char *root = names_base(run);
    if (run->root_uid)
        set_owner(object, &kube_config_maps, root, run->root_uid);
    return object;
}

/* The run's only object of this kind. With a NULL `run`, an object of the shared account. */
static json_t *singleton(const struct cluster_run *run, const struct kube_kind *kind, json_t *body)
{
    if (!run)
        return unowned(kind, SHARED_ACCOUNT, NULL, body);
    AUTO_FREE char *name = names_base(run);
    return owned(run, kind, name, run_labels(run, NULL), body);
}

static json_t *encoded(const char *data, size_t len)
{
    AUTO(buf_free) struct buf text = { 0 };
    base64_add(&text, data, len);
    return json_string(buf_str(&text));
}

json_t *manifest_root(const struct cluster_run *run)
{
    AUTO_FREE char *name = names_base(run);
    json_t *body = json_pack("{s:{s:s, s:s, s:s}}", "data", ROOT_FORMAT, CLUSTER_FORMAT, ROOT_NAME,
                             run->name, ROOT_ID, run->id);
    return with_run_owner(run, unowned(&kube_config_maps, name, run_labels(run, PART_ROOT), body));
}

json_t *manifest_agent(const struct cluster_run *run, struct bytes program)
{
    AUTO_FREE char *name = names_agent(run);
    return owned(run, &kube_config_maps, name, run_labels(run, NULL),
                 json_pack("{s:b, s:{s:o}}", "immutable", true, "binaryData", POD_AGENT_FILE,
                           encoded(program.data, program.len)));
}

json_t *manifest_submission(const struct cluster_run *run, json_t *data)
{
    AUTO_FREE char *name = names_submission(run);
    return owned(run, &kube_config_maps, name, run_labels(run, NULL),
                 json_pack("{s:o}", "data", data));
}

json_t *manifest_secret(const struct cluster_run *run, const struct strlist *data)
{
    json_t *values = json_object();
    for (size_t i = 0; i < data->len; i++) {
        const char *entry = data->items[i];
        size_t key_len = strcspn(entry, "=");
        const char *value = entry + key_len + 1;
        json_object_setn_new(values, entry, key_len, encoded(value, strlen(value)));
    }
    return singleton(run, &kube_secrets, json_pack("{s:o}", "data", values));
}

json_t *manifest_claim(const struct cluster_run *run, const struct spec *spec)
{
    AUTO_FREE char *size = quantity_from_bytes(spec->cluster.storage_bytes);
    return singleton(run, &kube_claims,
                     json_pack("{s:{s:[s], s:{s:{s:s}}, s:s*}}", "spec", "accessModes",
                               "ReadWriteOnce", "resources", "requests", "storage", size,
                               "storageClassName", spec->cluster.storage_class));
}

json_t *manifest_coordinator_service(const struct cluster_run *run)
{
    return singleton(run, &kube_services,
                     json_pack("{s:{s:o, s:[{s:s, s:i}]}}", "spec", "selector",
                               selector_of(run, PART_COORDINATOR), "ports", "name", "tcp-agents",
                               "port", POD_AGENT_PORT));
}

json_t *manifest_network_policy(const struct cluster_run *run)
{
    AUTO_JSON json_t *workers = json_pack("{s:o}", "matchLabels", selector_of(run, PART_WORKER));
    return singleton(run, &kube_network_policies,
                     json_pack("{s:{s:O, s:[s], s:[{s:[{s:O}]}]}}", "spec", "podSelector", workers,
                               "policyTypes", "Ingress", "ingress", "from", "podSelector",
                               workers));
}

static char *replica_service_name(const struct cluster_run *run)
{
    return xstrdup(run->name);
}

static json_t *rule(const char *group, const char *resource, const char *name,
                    const char *const verbs[4])
{
    return json_pack("{s:[s], s:[s], s:o*, s:[s, s*, s*, s*]}", "apiGroups", group, "resources",
                     resource, "resourceNames", name ? json_pack("[s]", name) : NULL, "verbs",
                     verbs[0], verbs[1], verbs[2], verbs[3]);
}

/* With a NULL `run`, the rules name no objects. `create` can be limited to a name only because the
 * replicas' Deployment is created by a server-side apply. */
static json_t *coordinator_rules(const struct cluster_run *run, bool for_service)
{
    static const struct {
        const char *group;
        const char *resource;
        const char *verbs[4];
        char *(*name)(const struct cluster_run *run); /* NULL for every object */
        bool for_service;
    } permissions[] = {
        { "batch", "jobs", { "create", "list", "watch", "delete" }, NULL, false },
        { "", "pods", { "create", "list", "watch", "delete" }, NULL, false }, /* create: dry runs */
        { "", "events", { "list" }, NULL, false },
        { "", "services", { "get" }, names_base, false },
        { "", "configmaps", { "patch" }, names_base, false },
        { "apps", "deployments/scale", { "patch" }, names_base, false },
        { "apps", "deployments", { "create", "list", "watch", "patch" }, names_replicas, true },
        { "", "services", { "list", "watch", "patch" }, replica_service_name, true },
        { "", "pods", { "patch" }, NULL, true }, /* to set pod-deletion-cost */
    };
    json_t *rules = json_array();
    for (size_t i = 0; i < ARRAY_LEN(permissions); i++) {
        if (permissions[i].for_service && !for_service)
            continue;
        AUTO_FREE char *name = run && permissions[i].name ? permissions[i].name(run) : NULL;
        json_array_append_new(
            rules, rule(permissions[i].group, permissions[i].resource, name, permissions[i].verbs));
    }
    return rules;
}

json_t *manifest_account(const struct cluster_run *run, bool for_service)
{
    AUTO_FREE char *name = run ? names_base(run) : xstrdup(SHARED_ACCOUNT);
    json_t *role = json_pack("{s:o}", "rules", coordinator_rules(run, for_service));
    json_t *binding = json_pack("{s:{s:s, s:s, s:s}, s:[{s:s, s:s}]}", "roleRef", "apiGroup",
                                kube_roles.group, "kind", kube_roles.name, "name", name, "subjects",
                                "kind", kube_service_accounts.name, "name", name);
    return json_pack("[o, o, o]", singleton(run, &kube_service_accounts, json_object()),
                     singleton(run, &kube_roles, role),
                     singleton(run, &kube_role_bindings, binding));
}

json_t *manifest_rule(const struct kube_kind *kind, const char *name, const char *const verbs[3])
{
    return rule(kind->group, kind->plural, name,
                (const char *[]){ verbs[0], verbs[1], verbs[2], NULL });
}

void manifest_account_allow_quotas(json_t *account)
{
    json_t *role = pod_merge_find(account, "kind", kube_roles.name);
    json_array_append_new(json_object_get(role, "rules"),
                          manifest_rule(&kube_quotas, NULL, (const char *[3]){ "list" }));
}

json_t *manifest_owner_patch(const struct cluster_run *run)
{
    AUTO_FREE char *root = names_base(run);
    json_t *patch = json_pack("{s:{}}", "metadata");
    set_owner(patch, &kube_config_maps, root, run->root_uid);
    return patch;
}

json_t *manifest_coordinator_deployment(const struct pod_plan *plan)
{
    AUTO_FREE char *name =
        plan->for_bind_watcher ? names_bind_watcher(plan->run) : names_base(plan->run);
    json_t *labels = pod_labels(plan);
    json_t *body = json_pack("{s:{s:i, s:{s:s}, s:{s:o}, s:o}}", "spec", "replicas", 1, "strategy",
                             "type", "Recreate", "selector", "matchLabels",
                             selector_of(plan->run, coordinator_part(plan)), "template",
                             pod_template(plan, labels));
    return owned(plan->run, &kube_deployments, name, labels, body);
}

static void join_queue(json_t *labels, const struct spec *spec)
{
    if (spec->cluster.kueue_queue)
        json_object_set_new(labels, LABEL_KUEUE_QUEUE, json_text(spec->cluster.kueue_queue));
}

static json_t *one_pod_job_body(const struct pod_plan *plan, const json_t *labels)
{
    return json_pack("{s:{s:i, s:o}}", "spec", "backoffLimit", 0, "template",
                     pod_template(plan, labels));
}

json_t *manifest_worker_job(const struct pod_plan *plan)
{
    AUTO_FREE char *name = names_worker(plan->run, plan->worker);
    json_t *labels = pod_labels(plan);
    json_t *body = one_pod_job_body(plan, labels);
    join_queue(labels, plan->spec);
    return owned(plan->run, &kube_jobs, name, labels, body);
}

/* Takes ownership of `selector`, as does replica_service_body(). */
static json_t *replicas_body(const struct pod_plan *plan, int64_t count, json_t *selector,
                             const json_t *template_labels)
{
    return json_pack("{s:{s:I, s:{s:s, s:{s:i, s:i}}, s:{s:o}, s:o}}", "spec", "replicas",
                     (json_int_t)count, "strategy", "type", "RollingUpdate", "rollingUpdate",
                     "maxSurge", 1, "maxUnavailable", 0, "selector", "matchLabels", selector,
                     "template", pod_template(plan, template_labels));
}

static json_t *replica_service_body(const struct spec_serve *serve, json_t *selector)
{
    return json_pack("{s:{s:s, s:o, s:[{s:s, s:i, s:s}]}}", "spec", "type", serve->type, "selector",
                     selector, "ports", "name", "tcp", "port", serve->service_port, "targetPort",
                     POD_SERVING_PORT);
}

json_t *manifest_replica_deployment(const struct pod_plan *plan, int64_t count)
{
    AUTO_FREE char *name = names_replicas(plan->run);
    AUTO_JSON json_t *template_labels = pod_labels(plan);
    json_t *body =
        replicas_body(plan, count, selector_of(plan->run, PART_REPLICA), template_labels);
    json_object_set_new(json_object_get(body, "spec"), "revisionHistoryLimit", json_integer(0));
    json_t *labels = run_labels(plan->run, PART_REPLICA);
    join_queue(labels, plan->spec);
    return owned(plan->run, &kube_deployments, name, labels, body);
}

json_t *manifest_replica_service(const struct cluster_run *run, const struct spec *spec)
{
    return owned(run, &kube_services, run->name, run_labels(run, PART_REPLICA),
                 replica_service_body(&spec->serve, selector_of(run, PART_REPLICA)));
}

json_t *manifest_plain_service(const struct pod_plan *plan, const char *project_key, int64_t count)
{
    const char *name = plan->run->name;
    AUTO_JSON json_t *by_name = json_pack("{s:s}", LABEL_APP, name);
    AUTO_JSON json_t *selector =
        json_pack("{s:s, s:s*}", LABEL_APP, name, LABEL_PROJECT, project_key);
    json_t *labels = json_copy(by_name);
    join_queue(labels, plan->spec);
    return json_pack("[o, o]",
                     unowned(&kube_deployments, name, labels,
                             replicas_body(plan, count, json_copy(selector), selector)),
                     unowned(&kube_services, name, json_copy(by_name),
                             replica_service_body(&plan->spec->serve, json_copy(by_name))));
}

json_t *manifest_volume_helper(const struct pod_plan *plan)
{
    AUTO_FREE char *name = names_base(plan->run);
    json_t *labels = pod_labels(plan);
    json_t *body =
        json_pack("{s:{s:i, s:i, s:i, s:o}}", "spec", "backoffLimit", 0, "activeDeadlineSeconds",
                  VOLUME_HELPER_START_S, "ttlSecondsAfterFinished", VOLUME_HELPER_TTL_S, "template",
                  pod_template(plan, labels));
    return unowned(&kube_jobs, name, labels, body);
}

json_t *manifest_volume_helper_agent(const struct cluster_run *run, const json_t *job,
                                     struct bytes program)
{
    json_t *agent = manifest_agent(run, program);
    set_owner(agent, &kube_jobs, json_text_at(job, "metadata.name"),
              json_text_at(job, "metadata.uid"));
    return agent;
}

bool manifest_needs_claim_init(const struct pod_plan *plan)
{
    return !plan->worker && !plan->volume_helper_of && plan->spec->storage.volume &&
           !plan->pod_policy.no_group;
}

static json_t *claim_init_job(const struct pod_plan *plan)
{
    AUTO_FREE char *name = names_base(plan->run);
    json_t *labels = pod_labels(plan);
    return owned(plan->run, &kube_jobs, name, labels, one_pod_job_body(plan, labels));
}

json_t *manifest_controller(const struct pod_plan *plan)
{
    if (plan->worker == PLAN_REPLICA)
        return manifest_replica_deployment(plan, 1);
    if (plan->worker)
        return manifest_worker_job(plan);
    if (plan->volume_helper_of)
        return manifest_volume_helper(plan);
    return plan->for_claim_init ? claim_init_job(plan) : manifest_coordinator_deployment(plan);
}

static void set_dry_run_owner(json_t *pod, const struct pod_plan *plan)
{
    bool restarts = text_equal(json_text_at(pod, "spec.restartPolicy"), "Always");
    const struct kube_kind *controller = restarts ? &kube_replica_sets : &kube_jobs;
    enum dry_run_owner owner = plan->pod_policy.dry_run_owner;
    if (owner == DRY_RUN_OWNER_NONE)
        return;
    AUTO_FREE char *name = names_base(plan->run);
    set_owner(pod, owner == DRY_RUN_OWNER_ROOT ? &kube_config_maps : controller, name, NIL_UID);
    json_object_set_new(json_array_get(json_at(pod, "metadata.ownerReferences"), 0), "controller",
                        json_true());
}

json_t *manifest_dry_run_pod(const struct pod_plan *plan)
{
    struct pod_plan without_account = *plan;
    without_account.account = NULL;
    AUTO_JSON json_t *labels = pod_labels(plan);
    json_t *pod = unowned(&kube_pods, "", NULL, pod_template(&without_account, labels));
    AUTO_FREE char *base = names_base(plan->run);
    json_object_set_new(json_object_get(pod, "metadata"), "name",
                        json_sprintf("%s-rehearsal", base));
    set_dry_run_owner(pod, plan);
    return pod;
}
