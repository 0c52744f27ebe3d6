#include "platform/kubernetes/provision/rendered_run_project.h"

#include "base/text.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/run_roots.h"
#include "platform/project_identity.h"

/* No manifests have this stamp, so applying any of them replaces the pod again. */
#define RESTORED_STAMP "restored"

static const char *data_of(const json_t *config_map, const char *key)
{
    return json_get_text(json_object_get(config_map, "data"), key);
}

static json_t *parse_data(const json_t *config_map, const char *key)
{
    return data_of(config_map, key) ? json_loads(data_of(config_map, key), 0, NULL) : NULL;
}

char *rendered_run_project_refusal(const json_t *root, const json_t *submission_map)
{
    AUTO_JSON json_t *own = parse_data(root, ROOT_PROJECT);
    AUTO_JSON json_t *applied = parse_data(submission_map, SUBMISSION_PROJECT);
    if (project_identity_matches(own, applied) || data_of(submission_map, SUBMISSION_TAKE_OVER))
        return NULL;
    struct buf text = { 0 };
    buf_adds(&text, "they are of ");
    project_identity_describe(applied, &text);
    buf_adds(&text, ", but this run is of ");
    project_identity_describe(own, &text);
    buf_adds(&text, "; render them with another --name, or with --take-over to make them this "
                    "run's next revision. Deleting their objects would delete this run");
    return buf_steal(&text);
}

void rendered_run_project_add_refusal(struct kube *kube, const json_t *root, json_t *status)
{
    struct cluster_run run = run_roots_run(root);
    AUTO_FREE char *name = names_submission(&run);
    AUTO_JSON json_t *submission_map = NULL;
    struct error being_replaced;
    if (!status || !data_of(root, ROOT_PROJECT) ||
        kube_get(kube, &kube_config_maps, name, &submission_map, &being_replaced) < 0)
        return;
    AUTO_FREE char *cause = rendered_run_project_refusal(root, submission_map);
    if (cause)
        json_object_set_new(status, "manifests_refusal",
                            json_sprintf(MANIFESTS_NOT_TAKEN "%s", cause));
}

static json_t *stamp_variable_of(const json_t *template)
{
    json_t *container = pod_merge_find(json_at(template, "spec.containers"), "name", POD_CONTAINER);
    return pod_merge_find(json_object_get(container, "env"), "name", STAMP_VARIABLE);
}

static int get_deployment(const struct coordinator_in_pod *in_pod, json_t **out, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_pod->run);
    return kube_get_with_managers(in_pod->kube, &kube_deployments, name, out, err);
}

/* The changed root replaces the old one, from which `run` borrows. */
static int patch_root(struct coordinator_in_pod *in_pod, const json_t *patch, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_pod->run);
    json_t *root;
    if (kube_patch(in_pod->kube, &kube_config_maps, name, patch, &root, err) < 0)
        return -1;
    coordinator_in_pod_set_root(in_pod, root);
    return 0;
}

int rendered_run_project_record(struct coordinator_in_pod *in_pod, struct error *err)
{
    const json_t *applied = in_pod->submission_map;
    AUTO_JSON json_t *deployment = NULL;
    if (get_deployment(in_pod, &deployment, err) < 0)
        return -1;
    const json_t *template = json_at(deployment, "spec.template");
    if (!rendered_is_for_this_pod(applied) ||
        !text_equal(json_get_text(stamp_variable_of(template), "value"), getenv(STAMP_VARIABLE)))
        return 0;
    AUTO_FREE char *text = json_format(template);
    AUTO_JSON json_t *patch = json_pack("{s{ss? ss}}", "data", ROOT_PROJECT,
                                        data_of(applied, SUBMISSION_PROJECT), ROOT_TEMPLATE, text);
    if (!coordinator_in_pod_has_started(in_pod) || data_of(applied, SUBMISSION_TAKE_OVER))
        json_object_set_new(patch, "metadata",
                            json_pack("{s{ss?}}", "annotations", ANNOTATION_OWNER,
                                      data_of(applied, SUBMISSION_OWNER)));
    return patch_root(in_pod, patch, err);
}

/* Makes `wanted` a merge patch that also removes what only `present` has. */
static void add_removals(json_t *wanted, json_t *present)
{
    const char *key;
    json_t *value;
    json_object_foreach (present, key, value) {
        json_t *kept = json_object_get(wanted, key);
        if (!kept)
            json_object_set_new(wanted, key, json_null());
        else if (json_is_object(kept))
            add_removals(kept, value);
    }
}

/* A server-side apply is refused if it changes a field that another manager has set, as restoring
 * the template does. */
static json_t *managers_without_drover(const json_t *deployment)
{
    json_t *others = json_array();
    size_t i;
    json_t *entry;
    json_array_foreach (json_at(deployment, "metadata.managedFields"), i, entry) {
        if (!text_equal(json_get_text(entry, "manager"), KUBE_FIELD_MANAGER))
            json_array_append(others, entry);
    }
    return others;
}

int rendered_run_project_restore(const struct coordinator_in_pod *in_pod, struct error *err)
{
    AUTO_FREE char *name = names_base(&in_pod->run);
    AUTO_JSON json_t *template = parse_data(in_pod->root, ROOT_TEMPLATE);
    AUTO_JSON json_t *deployment = NULL;
    if (get_deployment(in_pod, &deployment, err) < 0)
        return -1;
    if (text_equal(getenv(STAMP_VARIABLE), RESTORED_STAMP) || !stamp_variable_of(template)) {
        AUTO_JSON json_t *release = json_pack("{s{sO so}}", "metadata", "resourceVersion",
                                              json_at(deployment, "metadata.resourceVersion"),
                                              "managedFields", managers_without_drover(deployment));
        return kube_patch(in_pod->kube, &kube_deployments, name, release, NULL, err);
    }
    json_object_set_new(stamp_variable_of(template), "value", json_string(RESTORED_STAMP));
    add_removals(template, json_at(deployment, "spec.template"));
    AUTO_JSON json_t *patch = json_pack("{s{sO}}", "spec", "template", template);
    if (kube_patch(in_pod->kube, &kube_deployments, name, patch, NULL, err) < 0)
        return -1;
    return error_set(err, ERR_TRANSIENT, "the run's own coordinator replaces this one");
}
