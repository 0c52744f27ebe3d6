#include "platform/kubernetes/run_roots.h"

#include <string.h>

#include "base/sha256.h"
#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"

struct cluster_run run_roots_run(const json_t *root)
{
    return (struct cluster_run){ .name = json_text_at(root, "data." ROOT_NAME),
                                 .id = json_text_at(root, "data." ROOT_ID),
                                 .root_uid = json_text_at(root, "metadata.uid"),
                                 .owner = names_owner_of(root) };
}

bool run_roots_is_id(const char *text)
{
    return text && strlen(text) == RUN_ID_DIGITS &&
           strspn(text, "0123456789abcdef") == RUN_ID_DIGITS;
}

/* The id is validated because it goes into selectors, and anyone in the namespace can label a
 * ConfigMap. */
static bool is_wanted(const json_t *object, const char *name)
{
    struct cluster_run run = run_roots_run(object);
    return run.name && run_roots_is_id(run.id) && (!name || text_equal(run.name, name));
}

int run_roots_list(struct kube *kube, const char *name, json_t **out, struct error *err)
{
    AUTO_FREE char *label = name ? names_label(name) : NULL;
    AUTO_FREE char *labels = xasprintf(LABEL_PART "=" PART_ROOT "%s%s",
                                       label ? "," LABEL_RUN "=" : "", label ? label : "");
    if (kube_list(kube, &kube_config_maps, (struct kube_selector){ .labels = labels }, out, err) <
        0) {
        diagnose_denied(err);
        return -1;
    }
    for (size_t i = json_array_size(*out); i-- > 0;)
        if (!is_wanted(json_array_get(*out, i), name))
            json_array_remove(*out, i);
    return 0;
}

char *run_roots_rendered_id(const char *name)
{
    struct digest digest = sha256_of(name, strlen(name));
    return xstrndup(digest_hex(&digest), RUN_ID_DIGITS);
}

bool run_roots_is_rendered(const json_t *root)
{
    struct cluster_run run = run_roots_run(root);
    AUTO_FREE char *id = run_roots_rendered_id(run.name);
    return text_equal(run.id, id);
}

void run_roots_add_pending_owner(struct kube *kube, json_t *root)
{
    struct cluster_run run = run_roots_run(root);
    AUTO_FREE char *name = names_submission(&run);
    AUTO_JSON json_t *submission = NULL;
    struct error not_applied;
    if (!run_roots_is_rendered(root) || json_object_get(json_at(root, "data"), ROOT_PROJECT) ||
        kube_get(kube, &kube_config_maps, name, &submission, &not_applied) < 0)
        return;
    json_object_set_new(
        json_object_get(root, "metadata"), "annotations",
        json_pack("{sO*}", ANNOTATION_OWNER, json_at(submission, "data." SUBMISSION_OWNER)));
}

/* The times are in whole seconds. Within one, a run from the CLI counts as earlier, since it would
 * have given way if it had seen the other. */
static bool is_earlier(const json_t *a, const json_t *b)
{
    int order = strcmp(pod_status_text(a, "metadata.creationTimestamp"),
                       pod_status_text(b, "metadata.creationTimestamp"));
    order = order ? order : run_roots_is_rendered(a) - run_roots_is_rendered(b);
    return (order ? order : strcmp(run_roots_run(a).id, run_roots_run(b).id)) < 0;
}

const json_t *run_roots_find_holder(const json_t *roots, const char *name)
{
    const json_t *holder = NULL;
    for (size_t i = 0; i < json_array_size(roots); i++) {
        const json_t *root = json_array_get(roots, i);
        if (text_equal(json_text_at(root, "data." ROOT_NAME), name) &&
            (!holder || is_earlier(root, holder)))
            holder = root;
    }
    return holder;
}

void run_roots_add_name_taken(struct buf *out, const json_t *holder)
{
    struct cluster_run run = run_roots_run(holder);
    buf_addf(out, "the name %s belongs to another run in the namespace", run.name);
    if (run.owner)
        buf_addf(out, ", which %s %s", run.owner,
                 run_roots_is_rendered(holder) ? "rendered" : "started");
}
