#include "platform/kubernetes/render_name_check.h"

#include "base/text.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/run_roots.h"
#include "platform/project_identity.h"

#define REMEDY "choose another with --name"
#define OR_TAKE_OVER "replace that with --take-over"
#define OR_DELETE "delete that Deployment and add --take-over, since no manifests can replace it"

static json_t *parse_project(const char *stored)
{
    return stored ? json_loads(stored, 0, NULL) : NULL;
}

static int check_project(const char *stored, const struct render_request *request,
                         const char *other_remedy, struct error *err)
{
    AUTO_JSON json_t *holder = parse_project(stored);
    AUTO(buf_free) struct buf origin = { 0 };
    if (project_identity_matches(holder, request->project))
        return 0;
    project_identity_describe(holder, &origin);
    return error_set(err, ERR_CONFLICT,
                     "the name %s belongs to what was rendered from %s; " REMEDY
                     ", or %s. " PROJECT_SHARING_ADVICE,
                     request->name, origin.data, other_remedy);
}

static int refuse_other(const struct kube_kind *kind, const char *name, const char *other_remedy,
                        struct error *err)
{
    return error_set(err, ERR_CONFLICT,
                     "the name %s belongs to another %s in the namespace; " REMEDY ", or %s", name,
                     kind->name, other_remedy);
}

static const char *project_of(const json_t *object)
{
    return json_get_text(json_at(object, "metadata.annotations"), ANNOTATION_PROJECT);
}

/* --take-over does not count here. The selector would keep the other project's key, so that
 * project's manifests could still replace the Deployment. */
static int check_deployment(const json_t *deployment, const struct render_request *request,
                            char **project_key, struct error *err)
{
    const json_t *selector = json_at(deployment, "spec.selector.matchLabels");
    const json_t *containers = json_at(deployment, "spec.template.spec.containers");
    const char *stored_key = json_get_text(selector, LABEL_PROJECT);
    AUTO_JSON json_t *holder = parse_project(project_of(deployment));
    if (text_equal(stored_key, *project_key) &&
        !project_identity_contradicts(holder, request->project))
        return 0;
    if (!text_equal(json_get_text(selector, LABEL_APP), request->name) ||
        !pod_merge_find(containers, "name", POD_CONTAINER))
        return refuse_other(&kube_deployments, request->name, OR_DELETE, err);
    if (check_project(project_of(deployment), request, OR_DELETE, err) < 0)
        return -1;
    xstrset(project_key, stored_key);
    return 0;
}

static int get_if_any(struct kube *kube, const struct kube_kind *kind, const char *name,
                      json_t **out, struct error *err)
{
    return kube_get(kube, kind, name, out, err) == 0 || err->kind == ERR_NOT_FOUND ? 0 : -1;
}

/* Any project's manifests change the Service, so its record counts only without a Deployment. */
static int check_plain_service(struct kube *kube, const struct render_request *request,
                               char **project_key, struct error *err)
{
    AUTO_JSON json_t *deployment = NULL;
    AUTO_JSON json_t *service = NULL;
    if (get_if_any(kube, &kube_deployments, request->name, &deployment, err) < 0 ||
        get_if_any(kube, &kube_services, request->name, &service, err) < 0 ||
        (deployment && check_deployment(deployment, request, project_key, err) < 0))
        return -1;
    const char *selects = json_get_text(json_at(service, "spec.selector"), LABEL_APP);
    if (!service || request->takes_over || (deployment && text_equal(selects, request->name)))
        return 0;
    if (!project_of(service))
        return refuse_other(&kube_services, request->name, OR_TAKE_OVER, err);
    return check_project(project_of(service), request, OR_TAKE_OVER, err);
}

int render_name_check(struct kube *kube, const struct render_request *request, char **project_key,
                      struct error *err)
{
    AUTO_JSON json_t *roots = NULL;
    if (run_roots_list(kube, request->name, &roots, err) < 0)
        return -1;
    const json_t *holder = run_roots_find_holder(roots, request->name);
    bool is_plain = rendered_is_plain(request->spec);
    if (holder && (is_plain || !run_roots_is_rendered(holder))) {
        AUTO(buf_free) struct buf taken = { 0 };
        run_roots_add_name_taken(&taken, holder);
        return error_set(err, ERR_CONFLICT, "%s; " REMEDY, taken.data);
    }
    if (is_plain)
        return check_plain_service(kube, request, project_key, err);
    const char *project = json_get_text(json_object_get(holder, "data"), ROOT_PROJECT);
    return request->takes_over ? 0 : check_project(project, request, OR_TAKE_OVER, err);
}
