#include "platform/kubernetes/volume.h"

#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/diagnose/pod_diagnosis.h"
#include "platform/kubernetes/provision/helper_pod.h"

static int check_claim(struct kube *kube, const struct volume_session *session, bool is_declared,
                       struct error *err)
{
    const struct spec_volume *volume = session->volume;
    if (!volume->claim || kube_get(kube, &kube_claims, volume->claim, NULL, err) == 0)
        return 0;
    diagnose_denied(err);
    if (err->kind != ERR_NOT_FOUND)
        return -1;
    AUTO_FREE char *cause = xasprintf("the namespace \"%s\" has no claim \"%s\"",
                                      kube_target(kube)->namespace, volume->claim);
    if (is_declared)
        return error_set(err, ERR_INVALID, "%s; %s", cause,
                         volume->nfs_server ? "`drover setup` makes it" : "create it");
    AUTO_FREE char *detail = xasprintf(", and %s", cause);
    return volume_session_refuse_unknown(session, detail, err);
}

static int connect_for_pod(const struct spec *profile, struct kube **out, struct error *err)
{
    if (profile->cluster.image || profile->cluster.coordinator_image)
        return kubernetes_connect(profile, out, err);
    return error_set(err, ERR_INVALID,
                     "a volume is reached by a pod, and any Linux image will do for it; add one "
                     "such as `coordinator_image: busybox` to the profile %s",
                     profile->profile);
}

int kubernetes_serve_volume(struct volume_session *session, bool is_declared, struct error *err)
{
    AUTO(kube_close) struct kube *kube = NULL;
    if (connect_for_pod(session->profile, &kube, err) < 0 ||
        check_claim(kube, session, is_declared, err) < 0 ||
        volume_session_catch_signals(session, err) < 0)
        return -1;
    return helper_pod_run_session(kube, session, err);
}
