#include "platform/kubernetes/manifest/pod.h"

#include <string.h>

#include "base/clock.h"
#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/manifest/disruption.h"
#include "platform/kubernetes/manifest/gpu_access.h"
#include "platform/kubernetes/manifest/placement.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/manifest/resources.h"
#include "spec/workload_traits.h"
#include "wire/agent_token.h"
#include "wire/container_contract.h"
#include "wire/tls_client.h"
#include "wire/worker_grace.h"

#define POD_USER 1000 /* used where the image's own user is not allowed */
#define COORDINATOR_GRACE_S 5
#define REPLICA_GRACE_S 30 /* counted from the end of draining */
#define PROBE_TIMEOUT_S 5  /* a busy server is not a broken one */

/* The parts of a pod under construction. `whole` owns them. */
struct parts {
    json_t *whole;
    json_t *annotations;
    json_t *spec;
    json_t *container;
};

static void append(json_t *object, const char *list, json_t *item)
{
    if (!json_object_get(object, list))
        json_object_set_new(object, list, json_array());
    json_array_append_new(json_object_get(object, list), item);
}

/* Escapes each $, since the kubelet expands $(NAME) and turns $$ into $. */
static json_t *verbatim(const char *text)
{
    AUTO(buf_free) struct buf escaped = { 0 };
    for (const char *c = text; *c; c++) {
        if (*c == '$')
            buf_addc(&escaped, '$');
        buf_addc(&escaped, *c);
    }
    return json_text(buf_str(&escaped));
}

static json_t *verbatim_words(const struct strlist *words)
{
    json_t *array = json_array();
    for (size_t i = 0; i < words->len; i++)
        json_array_append_new(array, verbatim(words->items[i]));
    return array;
}

static void add_variable_from(const struct parts *pod, const char *secret, const char *name,
                              const char *key)
{
    append(pod->container, "env",
           json_pack("{s:s, s:{s:{s:s, s:s}}}", "name", name, "valueFrom", "secretKeyRef", "name",
                     secret, "key", key));
}

static void add_secret_variable(const struct parts *pod, const struct cluster_run *run,
                                const char *name, const char *key)
{
    AUTO_FREE char *secret = names_base(run);
    add_variable_from(pod, secret, name, key);
}

static void add_rendered_variables(const struct parts *pod, const struct pod_plan *plan)
{
    AUTO_FREE char *secret = names_user_secret(plan->run);
    for (size_t i = 0; i < plan->env->len; i++) {
        const char *entry = plan->env->items[i];
        size_t len = strcspn(entry, "=");
        append(pod->container, "env",
               json_pack("{s:s%, s:o}", "name", entry, len, "value", verbatim(entry + len + 1)));
    }
    for (size_t i = 0; i < plan->user_secret_keys->len; i++) {
        const char *key = plan->user_secret_keys->items[i];
        add_variable_from(pod, secret, key, key);
    }
}

static void add_mount(const struct parts *pod, const char *volume, const char *path)
{
    append(pod->container, "volumeMounts",
           json_pack("{s:s, s:s}", "name", volume, "mountPath", path));
}

/* Takes ownership of `source`, which has one member, such as `emptyDir`. */
static void add_volume(const struct parts *pod, const char *name, const char *path, json_t *source)
{
    json_object_set_new(source, "name", json_string(name));
    append(pod->spec, "volumes", source);
    add_mount(pod, name, path);
}

static json_t *claim_source(const char *claim)
{
    return json_pack("{s:{s:s}}", "persistentVolumeClaim", "claimName", claim);
}

static json_t *shared_source(const struct spec_volume *volume)
{
    if (volume->claim)
        return claim_source(volume->claim);
    return json_pack("{s:{s:s, s:s}}", "nfs", "server", volume->nfs_server, "path",
                     volume->nfs_path);
}

static void add_file_volumes(const struct parts *pod, const struct spec *spec)
{
    for (size_t i = 0; i < spec->volume_count; i++) {
        const struct spec_volume *volume = &spec->volumes[i];
        /* The kubelet hangs on a claim that is listed twice, so a second mount shares the first's
         * volume. */
        size_t first = 0;
        while (first < i && !(volume->claim && spec->volumes[first].claim &&
                              text_equal(volume->claim, spec->volumes[first].claim)))
            first++;
        AUTO_FREE char *name = xasprintf("volume-%zu", first + 1);
        if (first < i)
            add_mount(pod, name, volume->mount);
        else
            add_volume(pod, name, volume->mount, shared_source(volume));
    }
}

static void apply_restricted_policy(const struct parts *pod, const struct pod_policy *policy)
{
    json_t *context = json_pack("{s:b, s:{s:s}}", "runAsNonRoot", true, "seccompProfile", "type",
                                "RuntimeDefault");
    if (!policy->no_user)
        json_object_update_new(
            context, json_pack("{s:i, s:i}", "runAsUser", POD_USER, "runAsGroup", POD_USER));
    json_object_set_new(pod->spec, "securityContext", context);
    json_object_set_new(pod->container, "securityContext",
                        json_pack("{s:b, s:{s:[s]}}", "allowPrivilegeEscalation", false,
                                  "capabilities", "drop", "ALL"));
}

static void add_agent(const struct parts *pod, const struct pod_plan *plan)
{
    AUTO_FREE char *agent = names_agent(plan->run);
    add_volume(pod, "drover-agent", POD_AGENT_DIR,
               json_pack("{s:{s:s, s:i}}", "configMap", "name", agent, "defaultMode", 0555));
    if (plan->volume_helper_of)
        return;
    add_secret_variable(pod, plan->run, AGENT_TOKEN_VARIABLE, SECRET_TOKEN);
    if (plan->worker)
        add_secret_variable(pod, plan->run, TLS_PUBLIC_KEY_VARIABLE, SECRET_TLS_PUBLIC_KEY);
    else
        add_secret_variable(pod, plan->run, TLS_KEY_VARIABLE, SECRET_TLS_KEY);
}

static struct parts common_parts(const struct pod_plan *plan)
{
    const struct spec_cluster *cluster = &plan->spec->cluster;
    const char *image = !plan->worker && !plan->user_secret_keys && cluster->coordinator_image
                            ? cluster->coordinator_image
                        : plan->image ? plan->image
                                      : cluster->image;
    struct parts pod;
    pod.container = json_pack("{s:s, s:s*, s:s*, s:o, s:o*, s:s}", "name", POD_CONTAINER, "image",
                              image, "imagePullPolicy", plan->pull_policy, "command",
                              verbatim_words(plan->argv), "resources", resources_of(plan),
                              "terminationMessagePolicy", "FallbackToLogsOnError");
    pod.spec = json_pack("{s:[o], s:b}", "containers", pod.container, "enableServiceLinks", false);
    pod.annotations = json_pack("{s:s}", "linkerd.io/inject", "disabled");
    pod.whole =
        json_pack("{s:{s:{s:s}, s:o}, s:o}", "metadata", "labels", "sidecar.istio.io/inject",
                  "false", "annotations", pod.annotations, "spec", pod.spec);

    if (plan->user_secret_keys)
        add_rendered_variables(&pod, plan);
    else
        add_agent(&pod, plan);
    for (size_t i = 0; i < cluster->pull_secrets.len; i++)
        append(pod.spec, "imagePullSecrets",
               json_pack("{s:s}", "name", cluster->pull_secrets.items[i]));
    if (plan->pod_policy.restricted)
        apply_restricted_policy(&pod, &plan->pod_policy);
    placement_set(pod.spec, plan, json_at(pod.container, "resources.limits"));
    return pod;
}

/* With a shared volume, the coordinator only joins the group that its claim has been given (see
 * manifest_needs_claim_init()). The change policy also holds for a group that admission fills in.
 */
static json_t *coordinator_group(const struct pod_plan *plan, bool shares_volume)
{
    json_t *context = json_pack("{s:s}", "fsGroupChangePolicy", "OnRootMismatch");
    if (!plan->pod_policy.no_group)
        json_object_update_new(context, shares_volume
                                            ? json_pack("{s:[i]}", "supplementalGroups", POD_USER)
                                            : json_pack("{s:i}", "fsGroup", POD_USER));
    return context;
}

static void add_port(const struct parts *pod, const char *name, int port)
{
    append(pod->container, "ports", json_pack("{s:s, s:i}", "name", name, "containerPort", port));
}

static void annotate_for_prometheus(const struct parts *pod, int port)
{
    add_port(pod, "metrics", port);
    json_object_update_new(pod->annotations,
                           json_pack("{s:s, s:o, s:s}", "prometheus.io/scrape", "true",
                                     "prometheus.io/port", json_sprintf("%d", port),
                                     "prometheus.io/path", "/metrics"));
}

static void make_coordinator(const struct parts *pod, const struct pod_plan *plan)
{
    AUTO_FREE char *claim = names_base(plan->run);
    if (!plan->for_bind_watcher)
        add_volume(pod, "drover-state", POD_STATE_DIR, claim_source(claim));
    bool shares_volume =
        plan->spec->storage.volume && !plan->for_claim_init && !plan->for_bind_watcher;
    if (shares_volume)
        add_volume(pod, "drover-volume", POD_VOLUME_DIR, shared_source(plan->spec->storage.volume));
    if (!plan->user_secret_keys)
        add_secret_variable(pod, plan->run, VARIABLES_VARIABLE, SECRET_VARIABLES);
    json_object_set_new(pod->annotations, ANNOTATION_SAFE_TO_EVICT, json_string("true"));
    if (plan->spec->prometheus_port && !plan->for_bind_watcher)
        annotate_for_prometheus(pod, plan->spec->prometheus_port);

    /* A pod's ports cannot change, and an update may let any service sleep. */
    if (workload_of(plan->spec->kind)->serves_traffic && !plan->for_bind_watcher &&
        !plan->for_claim_init)
        add_port(pod, POD_SERVING_PORT, POD_BALANCER_PORT);
    AUTO_JSON json_t *more =
        json_pack("{s:s*, s:b, s:i, s:o}", "serviceAccountName", plan->account,
                  "automountServiceAccountToken", true, "terminationGracePeriodSeconds",
                  COORDINATOR_GRACE_S, "securityContext", coordinator_group(plan, shares_volume));
    pod_merge(pod->spec, more);

    /* Some policies require this, and the coordinator writes only to its volumes. */
    AUTO_JSON json_t *read_only =
        json_pack("{s:{s:b}}", "securityContext", "readOnlyRootFilesystem", true);
    pod_merge(pod->container, read_only);
}

static void make_volume_helper(const struct parts *pod, const struct pod_plan *plan)
{
    add_volume(pod, "drover-volume", POD_VOLUME_DIR, shared_source(plan->volume_helper_of));
    json_object_set_new(pod->spec, "automountServiceAccountToken", json_false());
}

static void make_worker(const struct parts *pod, const struct pod_plan *plan)
{
    const struct spec *spec = plan->spec;
    add_volume(pod, "drover-work", POD_WORK_DIR, json_pack("{s:{}}", "emptyDir"));
    add_volume(pod, "drover-shm", "/dev/shm",
               json_pack("{s:{s:s}}", "emptyDir", "medium", "Memory"));
    add_file_volumes(pod, spec);
    for (size_t i = 0; i < spec->secrets.len && !plan->user_secret_keys; i++) {
        AUTO_FREE char *key = names_secret_key(plan->secrets_version, spec->secrets.items[i]);
        add_secret_variable(pod, plan->run, spec->secrets.items[i], key);
    }
    disruption_protect(pod->annotations, pod->spec, plan);
    json_object_set_new(pod->spec, "automountServiceAccountToken", json_false());
}

static json_t *readiness_probe(const struct spec_serve *serve)
{
    return json_pack("{s:{s:s, s:s*}, s:i, s:i}", serve->ready ? "httpGet" : "tcpSocket", "port",
                     POD_SERVING_PORT, "path", serve->ready, "periodSeconds", 1, "timeoutSeconds",
                     PROBE_TIMEOUT_S);
}

/* The kubelet's connections to the server could not be told from those of clients, and would keep a
 * service awake. So it asks the agent, which has already allowed for three failures. */
static void probe_through_agent(const struct parts *pod, const struct spec_serve *serve)
{
    int port = serve->port == POD_READY_PORT ? POD_BALANCER_PORT : POD_READY_PORT;
    json_object_set_new(pod->container, "readinessProbe",
                        json_pack("{s:{s:i}, s:i, s:i, s:i}", "tcpSocket", "port", port,
                                  "periodSeconds", 1, "timeoutSeconds", PROBE_TIMEOUT_S,
                                  "failureThreshold", 1));
    append(pod->container, "env",
           json_pack("{s:s, s:o}", "name", AGENT_READY_PORT_VARIABLE, "value",
                     json_sprintf("%d", port)));
}

/* It has no liveness probe, since the agent restarts a server that has crashed. */
static void make_replica(const struct parts *pod, const struct pod_plan *plan)
{
    const struct spec_serve *serve = &plan->spec->serve;
    const char *workdir = plan->spec->cluster.workdir;
    add_port(pod, POD_SERVING_PORT, serve->port);
    json_object_set_new(pod->container, "readinessProbe", readiness_probe(serve));
    if (plan->user_secret_keys && workdir && *workdir == '/')
        json_object_set_new(pod->container, "workingDir", json_text(workdir));
    if (plan->user_secret_keys)
        return;
    if (spec_may_sleep(plan->spec))
        probe_through_agent(pod, serve);
    append(pod->container, "env",
           json_pack("{s:s, s:{s:{s:s}}}", "name", AGENT_HANDLE_VARIABLE, "valueFrom", "fieldRef",
                     "fieldPath", "metadata.name"));
    int64_t shutdown_ms = test_override_int("SETTLE_MS", REPLICA_SETTLE_MS) + serve->drain_ms;
    json_object_set_new(pod->spec, "terminationGracePeriodSeconds",
                        json_integer((shutdown_ms + SECOND_MS - 1) / SECOND_MS + REPLICA_GRACE_S));
}

/* This checks the finished pod, since the spec's `pod` may have set the grace period. */
static void tell_grace_period(json_t *pod)
{
    json_t *container = pod_merge_find(json_at(pod, "spec.containers"), "name", POD_CONTAINER);
    json_int_t grace_s = json_integer_value(json_at(pod, "spec.terminationGracePeriodSeconds"));
    if (grace_s > 0)
        append(container, "env",
               json_pack("{s:s, s:o}", "name", WORKER_GRACE_VARIABLE, "value",
                         json_sprintf("%" JSON_INTEGER_FORMAT, grace_s)));
}

json_t *pod_template(const struct pod_plan *plan, const json_t *labels)
{
    struct parts pod = common_parts(plan);
    if (plan->worker) {
        make_worker(&pod, plan);
        if (plan->worker == PLAN_REPLICA)
            make_replica(&pod, plan);
    } else if (plan->volume_helper_of) {
        make_volume_helper(&pod, plan);
    } else {
        make_coordinator(&pod, plan);
    }
    const struct spec_cluster *cluster = &plan->spec->cluster;
    pod_merge(pod.whole, plan->worker ? cluster->pod : cluster->coordinator_pod);
    pod_policy_complete(pod.whole, plan);
    bool has_job = plan->worker > 0 || plan->volume_helper_of || plan->for_claim_init;
    AUTO_JSON json_t *fixed = json_pack("{s:{s:O}, s:{s:s}}", "metadata", "labels", labels, "spec",
                                        "restartPolicy", has_job ? "Never" : "Always");
    if (plan->run->owner)
        json_object_set_new(json_object_get(fixed, "metadata"), "annotations",
                            json_pack("{s:o}", ANNOTATION_OWNER, json_text(plan->run->owner)));
    pod_merge(pod.whole, fixed);
    if (plan->worker > 0)
        tell_grace_period(pod.whole);
    gpu_access_set(pod.whole, plan);
    return pod.whole;
}
