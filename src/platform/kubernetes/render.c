#include "platform/kubernetes/render.h"

#include <string.h>

#include "base/sha256.h"
#include "base/text.h"
#include "image/registry_manifests.h"
#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/manifest/image_pinning.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/owner.h"
#include "platform/kubernetes/preflight/rendered_policy.h"
#include "platform/kubernetes/preflight/sleep_network_check.h"
#include "platform/kubernetes/provision/service_object.h"
#include "platform/kubernetes/provision/volume_dir.h"
#include "platform/kubernetes/render_name_check.h"
#include "platform/project_identity.h"
#include "term/terminal.h"
#include "term/yaml_writer.h"

/* `kubectl apply` keeps a copy of each object in an annotation, and those hold 256 KiB. */
#define MAX_SUBMISSION_BYTES (200 * KIB)

#define STAMP_DIGITS 16

static bool can_skip_build(const struct spec *spec)
{
    return spec->cluster.image && rendered_is_plain(spec) &&
           (!spec_needs_snapshot(spec) || !spec->cluster.registry);
}

static int check_name(const char *name, struct error *err)
{
    if (cluster_service_is_dns_label(name))
        return 0;
    return error_set(
        err, ERR_INVALID,
        "\"%s\" cannot name objects on a cluster; give --name one of lower-case letters, "
        "digits and hyphens, which starts with a letter and does not end in a hyphen",
        name);
}

/* A plain service's manifests include a Namespace: the profile's, the context's, or one of its own
 * name. */
static char *choose_namespace(const struct spec *spec, const char *name)
{
    AUTO(kube_close) struct kube *kube = NULL;
    struct error no_kubeconfig;
    if (spec->cluster.namespace)
        return xstrdup(spec->cluster.namespace);
    if (!rendered_is_plain(spec))
        return NULL;
    return xstrdup(
        kubernetes_connect(spec, &kube, &no_kubeconfig) == 0 ? kube_target(kube)->namespace : name);
}

/* No coordinator sees which image the replicas run, so the registry is asked. */
static int pin_image(const struct spec *spec, char **out, struct error *err)
{
    AUTO(arena_free) struct arena arena = { 0 };
    struct image_name name;
    struct image_name own;
    if (!image_pinning_tag(spec) || image_pinning_forbids_pulls(spec))
        return 0;
    if (image_name_parse(&arena, spec->cluster.image, &name, err) < 0)
        return -1;
    if (spec->cluster.registry &&
        image_name_in_registry(&arena, spec->cluster.registry, "image", &own, err) == 0)
        name.plain_http = own.plain_http && text_equal(own.host, name.host);
    AUTO(registry_close) struct registry registry = registry_open(name, false);
    struct digest digest;
    if (registry_resolve_tag(&registry, name.version, &digest, err) < 0)
        return -1;
    AUTO_FREE char *by_digest = xasprintf("@%s", digest.text);
    *out = image_pinning_pinned_name(spec, by_digest);
    return 0;
}

static int render_plain_service(const struct render_request *request, const char *project_key,
                                const struct pod_policy *policy, json_t **out, struct error *err)
{
    AUTO_FREE char *image = NULL;
    struct error cause;
    if (pin_image(request->spec, &image, &cause) < 0)
        return spec_refuse(request->spec, "image", err,
                           "its tag could not be looked up, so replicas could run different "
                           "images: %s. Give this machine access to the registry, as with `docker "
                           "login`, or name the image by its digest. To keep the tag, set the "
                           "container's `image` or `imagePullPolicy: Never` in `pod`",
                           cause.message);
    return rendered_plain_service(request, image, project_key, policy, out, err);
}

/* The objects must not depend on the file's location. */
static int render_run(struct render_request request, const char *owner,
                      const struct pod_policy *policy, json_t **out, struct error *err)
{
    const struct spec *spec = request.spec;
    const struct submission *original = request.submission;
    struct submission submission = *original;
    submission.label = *submission.path ? basename(submission.path) : request.name;
    submission.path = submission.folder = "";
    /* A machine's whole CA bundle does not fit into a manifest, so the image's is used. */
    if (!spec->items.redis.ca)
        submission.redis_ca = NULL;
    AUTO(buf_free) struct buf encoded = { 0 };
    submission_code(&(struct codec){ .out = &encoded }, &submission);
    if (encoded.len > MAX_SUBMISSION_BYTES)
        return error_set(err, ERR_INVALID,
                         "%s, its profile and any `config`, `items.ca` or `warm_start` are over "
                         "%ld KiB, which a manifest "
                         "cannot hold; move a long list of items to a file, with `items.lines`",
                         original->label, MAX_SUBMISSION_BYTES / KIB);
    /* Only a coordinator that starts records the project, so these restart it too. */
    codec_bool(&(struct codec){ .out = &encoded }, &request.takes_over);
    if (json_object_get(request.project, PROJECT_NAMES))
        json_add(&encoded, json_object_get(request.project, PROJECT_NAMES));
    struct digest digest = sha256_of(encoded.data, encoded.len);
    AUTO_FREE char *stamp = xstrndup(digest_hex(&digest), STAMP_DIGITS);
    request.submission = &submission;
    *out = rendered_objects(&request, owner, policy, stamp);
    AUTO_FREE char *volume_profile = spec->storage.volume ? volume_dir_profile(spec) : NULL;
    if (volume_profile)
        json_object_set_new(json_at(json_array_get(*out, 1), "data"), ROOT_VOLUME_PROFILE,
                            json_text(volume_profile));

    /* `kubectl delete -f` goes in order, and fails on objects that were deleted with the root, so
     * the root goes last. */
    json_array_append(*out, json_array_get(*out, 0));
    json_array_remove(*out, 0);
    return 0;
}

static void set_namespace(const char *namespace, const struct spec *spec, json_t *objects)
{
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *object = json_array_get(objects, i);
        json_t *metadata =
            json_pack("{sO ss}", "name", json_at(object, "metadata.name"), "namespace", namespace);
        json_object_update(metadata, json_object_get(object, "metadata"));
        json_object_set_new(object, "metadata", metadata);
    }
    if (rendered_is_plain(spec))
        json_array_insert_new(objects, 0,
                              json_pack("{ss ss s{ss}}", "apiVersion", kube_namespaces.version,
                                        "kind", kube_namespaces.name, "metadata", "name",
                                        namespace));
}

static void warn_if_unused(const struct spec *spec, const char *key, const char *value,
                           const char *instead)
{
    AUTO(buf_free) struct buf place = { 0 };
    spec_add_location(spec, key, &place);
    if (value)
        terminal_print_notice(STYLE_YELLOW,
                              "warning: ", "%s: not used, since a rendered coordinator %s",
                              place.data, instead);
}

/* A plain service has no coordinator that could ask its cluster for the labels. */
static void warn_of_foreign_labels(const struct spec *spec)
{
    if (spec->resources.spot != SPOT_UNSET && !spec->resources.spot_label)
        terminal_print_notice(
            STYLE_YELLOW, "warning: ",
            "the replicas name the spot labels of every cloud, which EKS Auto Mode and GKE "
            "Autopilot refuse; there, set `resources.spot_label`");
}

static void print_advice(const struct cluster_run *run, const struct spec *spec,
                         const char *namespace)
{
    AUTO(strlist_free) struct strlist keys = { 0 };
    AUTO(buf_free) struct buf command = { 0 };
    AUTO_FREE char *secret = names_user_secret(run);
    terminal_warn_all(&spec->warnings);
    if (!spec->build.wanted && spec_needs_snapshot(spec))
        terminal_print_notice(
            STYLE_YELLOW, "warning: ",
            "your folder is not in the image, since the profile has no `registry` to build "
            "for; if the command needs none of it, set `workdir: .`");
    rendered_list_secret_keys(spec, &keys);
    for (size_t i = 0; i < keys.len; i++)
        buf_addf(&command, " --from-literal=%s=\"$%s\"", keys.items[i], keys.items[i]);
    if (keys.len > 0)
        terminal_print_notice(
            STYLE_PLAIN, "", "It waits for: kubectl create secret generic %s%s%s%s", secret,
            namespace ? " --namespace " : "", namespace ? namespace : "", command.data);
    if (rendered_is_plain(spec))
        return;
    warn_if_unused(spec, "coordinator_image", spec->cluster.coordinator_image,
                   "runs the built image");
    warn_if_unused(spec, "service_account", spec->cluster.service_account, "has its own account");
    terminal_print_notice(STYLE_PLAIN, "", "Once this is applied: drover status %s --on %s",
                          run->name, spec->profile);
}

/* Leaves `out` NULL if there is no kubeconfig, or if the cluster does not answer. */
static int ask_cluster(const struct render_request *request, struct kube **out, char **owner,
                       char **project_key, struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (kubernetes_connect(request->spec, &kube, err) < 0)
        return 0;
    if (render_name_check(kube, request, project_key, err) == 0 &&
        owner_find(kube, owner, err) == 0)
        *out = STEAL(kube);
    else if (err->kind == ERR_CONFLICT)
        return -1;
    else
        terminal_print_notice(STYLE_YELLOW, "warning: ", "the name %s was not checked: %s",
                              request->name, err->message);
    return 0;
}

static int print(const struct render_request *request, struct error *err)
{
    const struct spec *spec = request->spec;
    AUTO(kube_close) struct kube *kube = NULL;
    AUTO_FREE char *owner = NULL;
    AUTO_FREE char *project_key = project_identity_key(request->project);
    if (ask_cluster(request, &kube, &owner, &project_key, err) < 0)
        return -1;
    struct cluster_run run = { .name = request->name, .id = "" };
    if (kube && sleep_network_check(kube, &run, spec, err) < 0)
        return -1;
    if (!kube)
        owner = owner_from_environment();
    AUTO(strlist_free) struct strlist warnings = { 0 };
    struct pod_policy policy =
        kube ? rendered_policy_learn(kube, spec, &warnings) : rendered_default_policy(spec);
    AUTO_JSON json_t *objects = NULL;
    if (rendered_is_plain(spec)
            ? render_plain_service(request, project_key, &policy, &objects, err) < 0
            : render_run(*request, owner, &policy, &objects, err) < 0)
        return -1;
    AUTO_FREE char *namespace = choose_namespace(spec, request->name);
    if (namespace)
        set_namespace(namespace, spec, objects);
    yaml_writer_print_objects(objects, request->as_json);
    terminal_warn_all(&warnings);
    if (rendered_is_plain(spec) && policy.cluster.cloud == CLOUD_UNKNOWN)
        warn_of_foreign_labels(spec);
    print_advice(&run, spec, namespace);
    return 0;
}

const struct render_ops kubernetes_render_ops = {
    .can_skip_build = can_skip_build,
    .check_name = check_name,
    .print = print,
};
