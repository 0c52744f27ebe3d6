#include "platform/kubernetes/render_name_check.h"

#include "base/text.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/manifest/pod_merge.h"
#include "platform/kubernetes/manifest/rendered.h"
#include "platform/kubernetes/run_roots.h"
#include "platform/project_identity.h"

#define REMEDY "choose another with --name"
#define REMEDY_OR_TAKE_OVER REMEDY ", or replace that with --take-over"

static int check_project(const char *stored, const struct render_request *request,
                         struct error *err)
{
    AUTO_JSON json_t *holder = stored ? json_loads(stored, 0, NULL) : NULL;
    AUTO(buf_free) struct buf origin = { 0 };
    if (request->takes_over || project_identity_matches(holder, request->project))
        return 0;
    project_identity_describe(holder, &origin);
    return error_set(err, ERR_CONFLICT,
                     "the name %s belongs to what was rendered from %s; " REMEDY_OR_TAKE_OVER,
                     request->name, origin.data);
}

static bool is_plain_service(const json_t *object, const char *name)
{
    const json_t *containers = json_at(object, "spec.template.spec.containers");
    return text_equal(json_get_text(json_at(object, "metadata.labels"), LABEL_APP), name) &&
           (!containers || pod_merge_find(containers, "name", POD_CONTAINER));
}

static int check_plain_object(struct kube *kube, const struct kube_kind *kind,
                              const struct render_request *request, struct error *err)
{
    AUTO_JSON json_t *found = NULL;
    if (kube_get(kube, kind, request->name, &found, err) < 0)
        return err->kind == ERR_NOT_FOUND ? 0 : -1;
    if (!request->takes_over && !is_plain_service(found, request->name))
        return error_set(err, ERR_CONFLICT,
                         "the name %s belongs to another %s in the namespace; " REMEDY_OR_TAKE_OVER,
                         request->name, kind->name);
    return check_project(json_get_text(json_at(found, "metadata.annotations"), ANNOTATION_PROJECT),
                         request, err);
}

int render_name_check(struct kube *kube, const struct render_request *request, struct error *err)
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
    if (!is_plain)
        return check_project(json_get_text(json_object_get(holder, "data"), ROOT_PROJECT), request,
                             err);
    if (check_plain_object(kube, &kube_deployments, request, err) < 0)
        return -1;
    return check_plain_object(kube, &kube_services, request, err);
}
