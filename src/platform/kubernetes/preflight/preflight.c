#include "platform/kubernetes/preflight/preflight.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/api/proxy_check.h"
#include "platform/kubernetes/manifest/resources.h"
#include "platform/kubernetes/preflight/admission.h"
#include "platform/kubernetes/preflight/capacity.h"
#include "platform/kubernetes/preflight/node_constraints.h"
#include "platform/kubernetes/preflight/rbac.h"
#include "platform/kubernetes/preflight/storage_check.h"
#include "spec/sweep/repeats.h"
#include "spec/workload_traits.h"

const struct cluster_run preflight_run = { .name = "check", .id = "0000000000000000" };

static int require_image(const struct spec *spec, struct error *err)
{
    if (spec->cluster.image)
        return 0;
    return spec_refuse(spec, "image", err,
                       "a run on a cluster needs an image that has your program's packages; add "
                       "one such as `image: pytorch/pytorch` to the file or the profile");
}

static int check_metrics_port(const struct spec *spec, struct error *err)
{
    if (spec->prometheus_port == POD_BALANCER_PORT && spec_may_sleep(spec))
        return spec_refuse(spec, "prometheus", err,
                           "the coordinator's pod holds a sleeping service's connections on that "
                           "port; choose another");
    if (spec->prometheus_port != POD_CONTROL_PORT && spec->prometheus_port != POD_AGENT_PORT)
        return 0;
    return spec_refuse(spec, "prometheus", err,
                       "the coordinator's pod uses the ports %d and %d itself; choose another",
                       POD_CONTROL_PORT, POD_AGENT_PORT);
}

/* A missing pull secret is only a warning, since the image may need none. */
int preflight_check_pull_secrets(struct kube *kube, const struct spec *spec,
                                 struct strlist *warnings, struct error *err)
{
    for (size_t i = 0; i < spec->cluster.pull_secrets.len; i++) {
        const char *name = spec->cluster.pull_secrets.items[i];
        if (kube_get(kube, &kube_secrets, name, NULL, err) == 0)
            continue;
        if (err->kind != ERR_NOT_FOUND)
            return -1;
        spec_warn(spec, "pull_secrets", warnings,
                  "the namespace \"%s\" has no secret \"%s\", so a private image cannot be pulled; "
                  "make it with `kubectl create secret docker-registry`",
                  kube_target(kube)->namespace, name);
    }
    return 0;
}

static int check_architecture(const json_t *nodes, struct error *err)
{
    const char *other = NULL;
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        other = node_label(json_array_get(nodes, i), "kubernetes.io/arch");
        if (!other || text_equal(other, HOST_ARCHITECTURE))
            return 0;
    }
    if (!other)
        return 0;
    return error_set(err, ERR_INVALID,
                     "the cluster's nodes are %s, and pods run this drover's own programs, which "
                     "are for " HOST_ARCHITECTURE
                     "; use drover on an %s machine, or add " HOST_ARCHITECTURE " nodes",
                     other, other);
}

/* Sets `pod` to the pod as it would be admitted. If a quota delays that, it appends the cause to
 * `why`. */
static int dry_run_pod(struct kube *kube, struct pod_plan *plan, json_t **pod, struct buf *why,
                       struct error *err)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, POD_AGENT_DIR "/" POD_AGENT_FILE);
    struct pod_plan whole = *plan;
    whole.run = &preflight_run;
    whole.argv = &argv;
    enum admission admission;
    if (admission_check(kube, &whole, &admission, why, err) < 0)
        return -1;
    plan->pod_policy = whole.pod_policy;
    *pod = manifest_dry_run_pod(&whole);
    return 0;
}

static int64_t workers_for(const struct spec *spec, int64_t tasks)
{
    int64_t slots =
        spec->resources.gpu_auto ? SPEC_MAX_TASKS_PER_GPU : spec->resources.tasks_per_gpu;
    return (tasks + slots - 1) / slots * MAX(spec->nodes, 1);
}

static int64_t workers_wanted(const struct spec *spec)
{
    if (spec->kind == SPEC_JOB || spec->chain)
        return workers_for(spec, 1);
    int64_t wanted =
        spec->autoscale.max ? spec->autoscale.max : workers_for(spec, MAX(spec->parallel, 1));
    wanted = spec->max_parallel ? MIN(wanted, workers_for(spec, spec->max_parallel)) : wanted;
    return spec->run_cap
               ? MIN(wanted, workers_for(spec, repeats_count_tasks(
                                                   spec, MIN(spec->run_cap, SPEC_MAX_PARALLEL))))
               : wanted;
}

/* `why` reads "cause; remedy". Waiting for other work to end is not the remedy for GPUs. */
static void warn_of_full_quota(const struct spec *spec, const char *why, struct strlist *warnings)
{
    if (spec->resources.gpus > 0 && strstr(why, spec->resources.gpu_resource))
        strlist_addf(warnings,
                     "no worker can start yet: %.*s; drover's runs share it between their tasks, "
                     "and `status` says who holds it",
                     (int)strcspn(why, ";"), why);
    else
        strlist_addf(warnings, "no worker can start yet: %s", why);
}

static void warn_of_shortage(const struct spec *spec, struct cluster_capacity capacity,
                             struct strlist *warnings)
{
    int64_t wanted = workers_wanted(spec);
    if (capacity.workers == CLUSTER_CAPACITY_UNKNOWN || capacity.workers >= wanted)
        return;
    AUTO_FREE char *bound = capacity.quota ? xasprintf("the namespace's quota \"%s\" on %s leaves",
                                                       capacity.quota, capacity.resource)
                                           : xstrdup("the nodes have");
    if (capacity.workers == 0)
        strlist_addf(warnings, "%s no room for a worker now; the run waits until there is", bound);
    else if (capacity.workers < spec->nodes)
        spec_warn(spec, "nodes", warnings,
                  "%s room for only %" PRId64
                  " of a task's workers now; the run waits until there is more",
                  bound, capacity.workers);
    else
        spec_warn(spec, spec->autoscale.max ? "autoscale.max" : "parallel", warnings,
                  "%s room for %" PRId64 " of %" PRId64
                  " workers now; the run goes on with the workers it can get",
                  bound, capacity.workers, wanted);
}

/* A task would wait forever if no worker could be created with `max_memory`. */
static int check_max_memory(struct kube *kube, struct pod_plan plan,
                            const struct cluster_scan *scan, const json_t *coordinator,
                            struct strlist *warnings, struct error *err)
{
    const struct spec *spec = plan.spec;
    AUTO(buf_free) struct buf temporary_cause = { 0 };
    AUTO_JSON json_t *grown = NULL;
    plan.memory_bytes = spec->resources.max_memory_bytes * spec->resources.tasks_per_gpu;
    int result = dry_run_pod(kube, &plan, &grown, &temporary_cause, err);
    if (result < 0 && err->kind != ERR_INVALID)
        return -1;
    if (result < 0 || cluster_capacity_ever_in_quotas(scan, coordinator, grown).workers == 0)
        return spec_refuse(spec, "resources.max_memory", err,
                           "the namespace's quota or LimitRange allows no worker with this much; "
                           "lower it, or ask an administrator");
    if (scan->nodes && !cluster_capacity_ever_on_nodes(scan, grown))
        spec_warn(spec, "resources.max_memory", warnings,
                  "none of the cluster's nodes could hold a worker with this much, so a task that "
                  "needs it waits unless an autoscaler adds one");
    return 0;
}

/* `finish` starts much later, so only what can never fit is of concern now. */
static int check_finish(struct kube *kube, struct pod_plan plan, const struct cluster_scan *scan,
                        const json_t *coordinator, struct strlist *warnings, struct error *err)
{
    struct spec finish = spec_of_finish(plan.spec);
    AUTO(buf_free) struct buf temporary_cause = { 0 };
    AUTO_JSON json_t *pod = NULL;
    plan.spec = &finish;
    plan.pod_policy = (struct pod_policy){ .cluster = plan.pod_policy.cluster };
    if (dry_run_pod(kube, &plan, &pod, &temporary_cause, err) < 0) {
        AUTO_FREE char *cause = resources_adapt_remedy(&finish, err->message);
        return error_set(err, err->kind, "check the worker for `finish`: %s", cause);
    }
    struct cluster_capacity most = cluster_capacity_ever_in_quotas(scan, coordinator, pod);
    if (most.workers == 0)
        return spec_refuse(
            &finish, "resources", err,
            "the namespace's quota \"%s\" has too little of %s for `finish` beside the "
            "coordinator; ask for less, or ask an administrator to raise the quota",
            most.quota, most.resource);
    if (scan->nodes && !cluster_capacity_ever_on_nodes(scan, pod))
        spec_warn(
            &finish, "resources", warnings,
            "none of the cluster's nodes could ever hold the worker for `finish`, so it waits "
            "unless an autoscaler adds one; ask for less");
    return finish.resources.max_memory_bytes
               ? check_max_memory(kube, plan, scan, coordinator, warnings, err)
               : 0;
}

/* `coordinator` is as for cluster_capacity_for_workers(). */
static int check_workers(struct kube *kube, const struct spec *spec,
                         const struct cluster_scan *scan, const json_t *coordinator,
                         struct preflight *out, struct strlist *warnings, struct error *err)
{
    bool serves = workload_of(spec->kind)->serves_traffic;
    struct pod_plan plan = { .spec = spec,
                             .pod_policy.cluster = out->pod_policy.cluster,
                             .worker = serves ? PLAN_REPLICA : 1 };
    AUTO(buf_free) struct buf why = { 0 };
    AUTO_JSON json_t *worker = NULL;
    if (dry_run_pod(kube, &plan, &worker, &why, err) < 0)
        return -1;
    out->worker_policy = plan.pod_policy;
    if (spec->has_prepare || spec_needs_listing(spec)) {
        AUTO(buf_free) struct buf same_cause = { 0 };
        AUTO_JSON json_t *prepare_pod = NULL;
        struct pod_plan prepare_plan = plan;
        prepare_plan.worker = 1;
        prepare_plan.for_prepare = true;
        if (dry_run_pod(kube, &prepare_plan, &prepare_pod, &same_cause, err) < 0)
            return error_wrap(err, "check the worker for `prepare`");
    }

    struct cluster_capacity most = cluster_capacity_ever_in_quotas(scan, coordinator, worker);
    if (most.workers == 0)
        return error_set(
            err, ERR_INVALID,
            "the namespace's quota \"%s\" has too little of %s for a worker beside the "
            "coordinator; ask for less in `resources`, or ask an administrator to raise the quota",
            most.quota, most.resource);
    if (most.workers != CLUSTER_CAPACITY_UNKNOWN && most.workers < spec->nodes)
        return spec_refuse(
            spec, "nodes", err,
            "the namespace's quota \"%s\" has enough of %s for only %" PRId64
            " of a task's workers; lower this, or ask an administrator to raise the quota",
            most.quota, most.resource, most.workers);
    if (spec->resources.max_memory_bytes && !serves &&
        check_max_memory(kube, plan, scan, coordinator, warnings, err) < 0)
        return -1;
    if (spec->finish.command && check_finish(kube, plan, scan, coordinator, warnings, err) < 0)
        return -1;

    /* When a service is being updated, its own replicas may be what fills the cluster. */
    bool warn_if_full = coordinator || !serves;
    struct cluster_capacity capacity = cluster_capacity_for_workers(scan, coordinator, worker);
    out->workers_fit = why.len ? 0 : capacity.workers;
    if (why.len && warn_if_full)
        warn_of_full_quota(spec, why.data, warnings);
    else if (scan->nodes && !cluster_capacity_ever_on_nodes(scan, worker))
        spec_warn(
            spec, "resources", warnings,
            "none of the cluster's nodes could ever hold a worker, so the run waits unless an "
            "autoscaler adds one; ask for less, or for a type of GPU that `drover doctor` lists");
    else if (warn_if_full)
        warn_of_shortage(spec, capacity, warnings);
    return 0;
}

int preflight_check_pods(struct kube *kube, const struct spec *spec,
                         const struct cluster_scan *scan, struct preflight *out,
                         struct strlist *warnings, struct error *err)
{
    struct pod_plan plan = { .spec = spec };
    AUTO(buf_free) struct buf why = { 0 };
    AUTO_JSON json_t *coordinator = NULL;
    if (check_architecture(scan->nodes, err) < 0 ||
        dry_run_pod(kube, &plan, &coordinator, &why, err) < 0)
        return -1;
    if (why.len)
        strlist_addf(warnings, "the coordinator cannot start yet: %s", why.data);
    else if (scan->nodes && !cluster_capacity_ever_on_nodes(scan, coordinator))
        strlist_add(warnings,
                    "none of the cluster's nodes could ever hold the coordinator, so the run waits "
                    "unless an autoscaler adds one; add a node that is neither spot nor tainted");
    out->pod_policy = plan.pod_policy;
    out->may_list_quotas = scan->quotas;
    return check_workers(kube, spec, scan, coordinator, out, warnings, err);
}

static char *notice_for(struct pod_plan plan)
{
    AUTO(strlist_free) struct strlist argv = { 0 };
    strlist_add(&argv, POD_AGENT_DIR "/" POD_AGENT_FILE);
    plan.run = &preflight_run;
    plan.argv = &argv;
    return pod_policy_notice(&plan);
}

char *preflight_worker_notice(const struct spec *spec, const struct preflight *found)
{
    return notice_for(
        (struct pod_plan){ .spec = spec, .pod_policy = found->worker_policy, .worker = 1 });
}

void preflight_describe_additions(const struct spec *spec, const struct preflight *found,
                                  struct strlist *lines)
{
    char *worker = preflight_worker_notice(spec, found);
    char *coordinator =
        notice_for((struct pod_plan){ .spec = spec, .pod_policy = found->pod_policy });
    if (worker)
        strlist_push(lines, worker);
    if (coordinator)
        strlist_push(lines, coordinator);
}

static int check_referenced_objects(struct kube *kube, const struct spec *spec,
                                    struct strlist *warnings, struct error *err)
{
    if (storage_check_volumes(kube, spec, err) < 0)
        return -1;
    return preflight_check_pull_secrets(kube, spec, warnings, err);
}

int preflight_check(struct kube *kube, const struct spec *spec, struct preflight *out,
                    struct strlist *warnings, struct error *err)
{
    AUTO(rbac_free) struct rbac rbac = { 0 };
    AUTO(buf_free) struct buf class = { 0 };
    AUTO(cluster_scan_free) struct cluster_scan scan = { 0 };
    if (require_image(spec, err) < 0 || check_metrics_port(spec, err) < 0 ||
        rbac_load(kube, &rbac, err) < 0 || rbac_check(&rbac, err) < 0 ||
        proxy_check(kube, warnings, err) < 0 ||
        storage_check_claim(kube, &preflight_run, spec, &class, warnings, err) < 0 ||
        rbac_choose_account(&rbac, spec, &out->account, warnings, err) < 0 ||
        check_referenced_objects(kube, spec, warnings, err) < 0 ||
        cluster_scan_take(kube, &scan, err) < 0 ||
        preflight_check_pods(kube, spec, &scan, out, warnings, err) < 0)
        return -1;
    preflight_describe_additions(spec, out, warnings);
    return 0;
}

int preflight_check_update(struct kube *kube, const struct spec *spec, struct preflight *out,
                           struct strlist *warnings, struct error *err)
{
    AUTO(cluster_scan_free) struct cluster_scan scan = { 0 };
    *out = (struct preflight){ 0 };
    if (require_image(spec, err) < 0 || check_metrics_port(spec, err) < 0 ||
        check_referenced_objects(kube, spec, warnings, err) < 0 ||
        cluster_scan_take(kube, &scan, err) < 0 ||
        check_workers(kube, spec, &scan, NULL, out, warnings, err) < 0)
        return -1;
    preflight_describe_additions(spec, out, warnings);
    return 0;
}
