#include "platform/kubernetes/preflight/storage_check.h"

#include <string.h>

#include "platform/kubernetes/diagnose/api_errors.h"
#include "platform/kubernetes/diagnose/kube_message.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "platform/kubernetes/preflight/cluster_scan.h"
#include "platform/kubernetes/provision/namespace_setup.h"

static int explain_refusal(struct kube *kube, const struct spec *spec, struct error *err)
{
    const struct error refusal = *err;
    if (refusal.kind == ERR_NOT_FOUND)
        return namespace_setup_fail_missing(kube, spec, err);
    if (refusal.kind != ERR_DENIED && refusal.kind != ERR_INVALID)
        return -1;
    diagnose_denied(err);
    if (strstr(refusal.message, "exceeded quota: ")) {
        AUTO(buf_free) struct buf why = { 0 };
        bool used_up = api_error_explain_quota(refusal.message, false, &why) == POD_DELAYED;
        return error_set(err, ERR_DENIED, "there is no room for the run's volume: %s%s",
                         buf_str(&why),
                         used_up ? " (a run keeps its volume until `drover rm`)" : "");
    }
    if (strcmp(err->message, refusal.message) != 0)
        return -1;
    return spec_refuse(spec, "storage", err, "the cluster refuses the run's volume: %.*s",
                       QUOTED(api_error_reason(refusal.message)));
}

static bool has_free_volume(const json_t *volumes, const char *class)
{
    for (size_t i = 0; i < json_array_size(volumes); i++) {
        const json_t *volume = json_array_get(volumes, i);
        if (pod_status_is(volume, "status.phase", "Available") &&
            pod_status_is(volume, "spec.storageClassName", class))
            return true;
    }
    return false;
}

static void add_missing_class(struct buf *out, const char *class, const json_t *classes)
{
    if (*class)
        buf_addf(out, "the cluster has no storage class \"%s\"; ", class);
    else
        buf_adds(out, "the cluster has no default storage class; ");
    if (classes && json_array_size(classes) == 0) {
        buf_adds(out, "ask an administrator to add one");
        return;
    }
    buf_adds(out, classes ? "set `storage.class` to one of" : "name one in `storage.class`");
    for (size_t i = 0; i < json_array_size(classes); i++)
        buf_addf(out, "%s%s", i ? ", " : ": ",
                 pod_status_text(json_array_get(classes, i), "metadata.name"));
}

/* `class` is "" for a claim without one. A volume that was created by hand needs no StorageClass
 * object, so only the list of volumes can prove that the claim will never be bound. */
static int check_class(struct kube *kube, const struct spec *spec, const char *class,
                       struct strlist *warnings, struct error *err)
{
    AUTO_JSON json_t *classes = NULL;
    AUTO_JSON json_t *volumes = NULL;
    if (cluster_scan_list(kube, &kube_storage_classes, &classes, err) < 0)
        return -1;
    if (*class && (!classes || cluster_scan_find(classes, class)))
        return 0;
    if (cluster_scan_list(kube, &kube_volumes, &volumes, err) < 0)
        return -1;
    if (has_free_volume(volumes, class))
        return 0;
    AUTO(buf_free) struct buf text = { 0 };
    add_missing_class(&text, class, classes);
    if (volumes)
        return spec_refuse(spec, "storage.class", err, "%s", text.data);
    strlist_addf(warnings, "the run may get no volume, since %s", text.data);
    return 0;
}

int storage_check_claim(struct kube *kube, const struct cluster_run *run, const struct spec *spec,
                        struct buf *class, struct strlist *warnings, struct error *err)
{
    AUTO_JSON json_t *claim = manifest_claim(run, spec);
    AUTO_JSON json_t *admitted = NULL;
    if (kube_create_dry_run(kube, claim, &admitted, err) < 0)
        return explain_refusal(kube, spec, err);
    const char *given = pod_status_text(admitted, "spec.storageClassName");
    buf_adds(class, given);
    bool is_default = *given && !spec->cluster.storage_class;
    return is_default ? 0 : check_class(kube, spec, given, warnings, err);
}

int storage_check_volumes(struct kube *kube, const struct spec *spec, struct error *err)
{
    for (size_t i = 0; i < spec->volume_count; i++) {
        const struct spec_volume *volume = &spec->volumes[i];
        if (!volume->claim || kube_get(kube, &kube_claims, volume->claim, NULL, err) == 0)
            continue;
        if (err->kind != ERR_NOT_FOUND)
            return -1;
        AUTO_FREE char *key = xasprintf("volumes.%s.claim", volume->name);
        return spec_refuse(spec, key, err, "the namespace \"%s\" has no claim \"%s\"; %s",
                           kube_target(kube)->namespace, volume->claim,
                           volume->nfs_server ? "`drover setup` makes it for a profile's volume"
                                              : "create it, or name another");
    }
    return 0;
}
