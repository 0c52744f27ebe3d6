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
                    "run's next revision. " PROJECT_SHARING_ADVICE
                    ". Deleting their objects would delete this run");
    return buf_steal(&text);
}

/* Returns NULL if the run takes any manifests, as one that has no revision yet does. */
static json_t *get_submission_to_check(struct kube *kube, const json_t *root)
{
    struct cluster_run run = run_roots_run(root);
    AUTO_FREE char *name = names_submission(&run);
    AUTO_JSON json_t *status = parse_data(root, ROOT_STATUS);
    json_t *submission_map;
    struct error being_replaced;
    if (!data_of(root, ROOT_PROJECT) || (status && !json_get_int(status, "revision")) ||
        kube_get(kube, &kube_config_maps, name, &submission_map, &being_replaced) < 0)
        return NULL;
    return submission_map;
}

void rendered_run_project_add_refusal(struct kube *kube, const json_t *root, json_t *status)
{
    AUTO_JSON json_t *submission_map = status ? get_submission_to_check(kube, root) : NULL;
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

static const char *stamp_of(const json_t *deployment)
{
    return json_get_text(stamp_variable_of(json_at(deployment, "spec.template")), "value");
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

/* Returns the text of the project's identity, which the caller frees, or NULL. */
static char *project_to_record(const struct coordinator_in_pod *in_pod, bool is_new_project)
{
    AUTO_JSON json_t *earlier = parse_data(in_pod->root, ROOT_PROJECT);
    AUTO_JSON json_t *project = parse_data(in_pod->submission_map, SUBMISSION_PROJECT);
    if (project && !is_new_project)
        project_identity_add_earlier(project, earlier);
    return project ? json_format(project) : NULL;
}

int rendered_run_project_record(struct coordinator_in_pod *in_pod, struct error *err)
{
    const json_t *applied = in_pod->submission_map;
    AUTO_JSON json_t *deployment = NULL;
    if (get_deployment(in_pod, &deployment, err) < 0)
        return -1;
    if (!rendered_is_for_this_pod(applied) ||
        !text_equal(stamp_of(deployment), getenv(STAMP_VARIABLE)))
        return 0;
    bool is_new_project =
        !coordinator_in_pod_has_started() || data_of(applied, SUBMISSION_TAKE_OVER);
    AUTO_FREE char *project = project_to_record(in_pod, is_new_project);
    AUTO_FREE char *template = json_format(json_at(deployment, "spec.template"));
    AUTO_JSON json_t *patch =
        json_pack("{s{ss? ss}}", "data", ROOT_PROJECT, project, ROOT_TEMPLATE, template);
    if (is_new_project)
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

static int put_template_back(struct kube *kube, json_t *template, const json_t *deployment,
                             struct error *err)
{
    json_object_set_new(stamp_variable_of(template), "value", json_string(RESTORED_STAMP));
    add_removals(template, json_at(deployment, "spec.template"));
    AUTO_JSON json_t *patch = json_pack("{s{sO}}", "spec", "template", template);
    return kube_patch(kube, &kube_deployments, json_text_at(deployment, "metadata.name"), patch,
                      NULL, err);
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
    if (put_template_back(in_pod->kube, template, deployment, err) < 0)
        return -1;
    return error_set(err, ERR_TRANSIENT, "the run's own coordinator replaces this one");
}

/* A template with another stamp may be the run's own, which a tool has applied before the rest. */
void rendered_run_project_try_restore(struct kube *kube, const struct cluster_run *run)
{
    AUTO_FREE char *name = names_base(run);
    AUTO_JSON json_t *root = NULL;
    AUTO_JSON json_t *deployment = NULL;
    struct error ignored;
    if (kube_get(kube, &kube_config_maps, name, &root, &ignored) < 0)
        return;
    AUTO_JSON json_t *submission_map = get_submission_to_check(kube, root);
    AUTO_FREE char *refusal = rendered_run_project_refusal(root, submission_map);
    AUTO_JSON json_t *template = parse_data(root, ROOT_TEMPLATE);
    if (!refusal || !stamp_variable_of(template) ||
        kube_get(kube, &kube_deployments, name, &deployment, &ignored) < 0 ||
        !text_equal(stamp_of(deployment), data_of(submission_map, SUBMISSION_STAMP)) ||
        put_template_back(kube, template, deployment, &ignored) < 0)
        return;
}
