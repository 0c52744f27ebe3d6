#include "platform/kubernetes/manifest/rendered.h"

#include <string.h>

#include "base/test_override.h"
#include "base/text.h"
#include "platform/kubernetes/coordinator_in_pod.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/run_roots.h"
#include "spec/launch/launch.h"
#include "spec/workload_traits.h"

bool rendered_is_plain(const struct spec *spec)
{
    const char *workdir = spec->cluster.workdir;
    return workload_of(spec->kind)->serves_traffic && !spec->autoscale.max && !spec->has_prepare &&
           !spec->cluster.install && !spec->prometheus_port && spec->variables.len == 0 &&
           !spec->config.path &&
           (!workdir || (!spec->isolate && (*workdir == '/' || text_equal(workdir, "."))));
}

void rendered_list_secret_keys(const struct spec *spec, struct strlist *keys)
{
    const char *password = spec->items.redis.password;
    strlist_add_all(keys, &spec->secrets);
    strlist_add_all(keys, &spec->variables);
    if (password && !strlist_has(keys, password))
        strlist_add(keys, password);
}

struct pod_policy rendered_default_policy(const struct spec *spec)
{
    if (rendered_is_plain(spec))
        return (struct pod_policy){ 0 };
    return (struct pod_policy){ .restricted = !spec->storage.volume,
                                .probes = true,
                                .no_small_requests = true,
                                .sizes = { POD_SIZE_USUAL, POD_SIZE_USUAL, POD_SIZE_USUAL } };
}

int rendered_plain_service(const struct render_request *request, const char *image,
                           const char *project_key, const struct pod_policy *policy, json_t **out,
                           struct error *err)
{
    const struct spec *spec = request->spec;
    AUTO_FREE char *id = run_roots_rendered_id(request->name);
    const struct cluster_run *run = &(struct cluster_run){ .name = request->name, .id = id };
    AUTO_JSON json_t *params = json_object();
    struct launch_context context = launch_preview(spec, run->name, 1, params, NULL);
    context.checkpoint_dir = context.output_dir = POD_WORK_DIR;
    AUTO(launch_free) struct launch launch = { 0 };
    if (launch_build(spec, &context, &launch, err) < 0)
        return -1;

    /* The variables that distinguish tasks are left out, since they would be the same in every
     * replica. */
    AUTO(strlist_free) struct strlist env = { 0 };
    for (size_t i = 0; i < launch.env.len; i++) {
        const char *entry = launch.env.items[i];
        if (!text_after(entry, "DROVER_TASK=") && !text_after(entry, "DROVER_ATTEMPT=") &&
            !text_after(entry, "DROVER_PARAMS="))
            strlist_add(&env, entry);
    }
    int64_t count = MAX(spec->parallel, 1);
    struct pod_plan plan = { run,
                             spec,
                             *policy,
                             .argv = &launch.argv,
                             .worker = PLAN_REPLICA,
                             .image = image,
                             .user_secret_keys = &spec->secrets,
                             .env = &env };
    *out = manifest_plain_service(&plan, project_key,
                                  spec->max_parallel ? MIN(count, spec->max_parallel) : count);
    AUTO_FREE char *project = json_format(request->project);
    for (size_t i = 0; i < json_array_size(*out); i++)
        json_object_set_new(json_at(json_array_get(*out, i), "metadata"), "annotations",
                            json_pack("{ss}", ANNOTATION_PROJECT, project));
    return 0;
}

static void put_unless_empty(json_t *data, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new(data, key, json_text(text));
}

static json_t *submission_config_map(const struct cluster_run *run,
                                     const struct render_request *request, const char *owner,
                                     const char *stamp)
{
    const struct submission *submission = request->submission;
    json_t *data = json_object();
    AUTO_FREE char *project = request->project ? json_format(request->project) : NULL;
    AUTO_FREE char *file = xstrndup(submission->text.data, submission->text.len);
    AUTO_JSON json_t *list = json_texts(&submission->settings);
    AUTO_FREE char *settings = submission->settings.len ? json_format(list) : NULL;
    put_unless_empty(data, SUBMISSION_IMAGE, submission->image);
    put_unless_empty(data, SUBMISSION_FILE_NAME, submission->label);
    put_unless_empty(data, SUBMISSION_FILE, file);
    put_unless_empty(data, SUBMISSION_SETTINGS, settings);
    put_unless_empty(data, SUBMISSION_PROFILE_NAME, submission->profile);
    put_unless_empty(data, SUBMISSION_PROFILE, submission->profile_text);
    put_unless_empty(data, SUBMISSION_WARM_START, submission->warm_start);
    put_unless_empty(data, SUBMISSION_CONFIG, submission->config);
    put_unless_empty(data, SUBMISSION_REDIS_CA, submission->redis_ca);
    put_unless_empty(data, SUBMISSION_TAKE_OVER, request->takes_over ? "true" : NULL);
    put_unless_empty(data, SUBMISSION_STAMP, stamp);
    put_unless_empty(data, SUBMISSION_PROJECT, project);
    put_unless_empty(data, SUBMISSION_OWNER, owner);
    return manifest_submission(run, data);
}

bool rendered_is_for_this_pod(const json_t *config_map)
{
    return text_equal(json_text_at(config_map, "data." SUBMISSION_STAMP), getenv(STAMP_VARIABLE));
}

int rendered_read_submission(const json_t *config_map, struct submission *out, struct error *err)
{
    const json_t *data = json_object_get(config_map, "data");
    const char *file = json_get_text(data, SUBMISSION_FILE);
    const char *settings = json_get_text(data, SUBMISSION_SETTINGS);
    *out = (struct submission){
        .label = json_get_text(data, SUBMISSION_FILE_NAME),
        .text = { file, file ? strlen(file) : 0 },
        .profile = json_get_text(data, SUBMISSION_PROFILE_NAME),
        .profile_text = json_get_text(data, SUBMISSION_PROFILE),
        .warm_start = json_get_text(data, SUBMISSION_WARM_START),
        .image = json_get_text(data, SUBMISSION_IMAGE),
        .config = json_get_text(data, SUBMISSION_CONFIG),
        .redis_ca = json_get_text(data, SUBMISSION_REDIS_CA),
    };
    if (!file || !out->label || !out->profile || !out->image)
        return error_set(err, ERR_INVALID, "the run's ConfigMap lacks a key; render it again");
    if (settings)
        json_read_texts(settings, &out->settings);
    return 0;
}

/* It has no `replicas`, since its pod scales it to zero. */
static json_t *deployment_of(struct pod_plan plan, const char *stamp)
{
    AUTO_FREE char *account = names_base(plan.run);
    AUTO(strlist_free) struct strlist argv = { 0 };
    AUTO(strlist_free) struct strlist env = { 0 };
    coordinator_in_pod_add_rendered_command(plan.run, plan.for_bind_watcher, &argv);
    if (stamp)
        strlist_addf(&env, STAMP_VARIABLE "=%s", stamp);
    test_override_export(&env);
    plan.argv = &argv;
    plan.account = account;
    plan.user_secret_keys = &(struct strlist){ 0 };
    plan.env = &env;
    json_t *deployment = manifest_coordinator_deployment(&plan);
    json_object_del(json_object_get(deployment, "spec"), "replicas");
    return deployment;
}

/* Adds the permissions that a rendered coordinator needs to set itself up
 * (provision/rendered_run_setup.h), and those of its bind watcher. Some clusters, such as
 * OpenShift, let an object's owner be changed only by those who may delete the object. */
static void extend_role(const struct cluster_run *run, const struct spec *spec, json_t *objects)
{
    json_t *rules = json_object_get(pod_merge_find(objects, "kind", kube_roles.name), "rules");
    AUTO_FREE char *base = names_base(run);
    AUTO_FREE char *config_map = names_submission(run);
    AUTO_FREE char *agent = names_agent(run);
    AUTO_FREE char *user_secret = names_user_secret(run);
    AUTO_FREE char *watcher = names_bind_watcher(run);
    const struct kube_kind scale = { .group = "apps", .plural = "deployments/scale" };
    const struct {
        const struct kube_kind *kind;
        const char *name;
        const char *verbs[3];
    } permissions[] = {
        { &kube_config_maps, NULL, { "list" } },
        { &kube_config_maps, base, { "get" } },
        { &kube_config_maps, config_map, { "get" } },
        { &kube_config_maps, agent, { "create", "patch" } },
        { &kube_secrets, base, { "get", "create", "patch" } },
        { &kube_secrets, user_secret, { "get", "list", "watch" } },
        { &kube_services, run->name, { "get", "create" } },
        { &kube_deployments, base, { "get" } },
        { &kube_claims, base, { "get" } },
        { &scale, watcher, { "patch" } },
    };
    for (size_t i = 0; i < ARRAY_LEN(permissions); i++)
        json_array_append_new(
            rules, manifest_rule(permissions[i].kind, permissions[i].name, permissions[i].verbs));
    if (spec->storage.volume && spec->storage.volume->claim)
        json_array_append_new(rules, manifest_rule(&kube_claims, spec->storage.volume->claim,
                                                   (const char *[3]){ "get", "patch" }));
    for (size_t i = 1; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        json_array_append_new(rules, manifest_rule(kube_kind_named(json_get_text(object, "kind")),
                                                   json_text_at(object, "metadata.name"),
                                                   (const char *[3]){ "patch", "delete" }));
    }
}

/* The Role of every run would do for a service, since another project's may replace it. */
json_t *rendered_objects(const struct render_request *request, const char *owner,
                         const struct pod_policy *policy, const char *stamp)
{
    const struct spec *spec = request->spec;
    AUTO_FREE char *id = run_roots_rendered_id(request->name);
    const struct cluster_run *run = &(struct cluster_run){ .name = request->name, .id = id };
    json_t *objects = json_pack("[o, o, o, o]", manifest_root(run),
                                submission_config_map(run, request, owner, stamp),
                                manifest_claim(run, spec), manifest_coordinator_service(run));
    AUTO_JSON json_t *account = manifest_account(run, true);
    manifest_account_allow_quotas(account);
    json_array_extend(objects, account);
    if (spec->launcher == LAUNCHER_RAY)
        json_array_append_new(objects, manifest_network_policy(run));
    struct pod_plan coordinator = { .run = run, .spec = spec, .pod_policy = *policy };
    struct pod_plan watcher = coordinator;
    watcher.for_bind_watcher = true;
    json_array_append_new(objects, deployment_of(watcher, NULL));
    json_array_append_new(objects, deployment_of(coordinator, stamp));
    extend_role(run, spec, objects);
    return objects;
}
