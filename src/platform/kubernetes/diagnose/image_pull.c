#include "platform/kubernetes/diagnose/image_pull.h"

#include <string.h>

#include "platform/kubernetes/diagnose/kube_message.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/manifest/manifest.h"

const char *image_pull_key(const struct pod_evidence *evidence)
{
    const struct spec *spec = evidence->spec;
    bool has_own = evidence->is_coordinator && spec && spec->cluster.coordinator_image;
    return has_own ? "coordinator_image" : "image";
}

/* Before Kubernetes 1.32, ImagePullBackOff hides the failure, which then remains only in an
 * event. */
static const char *last_failure(const struct pod_evidence *evidence, const json_t *container)
{
    const char *message = pod_status_text(container, "state.waiting.message");
    if (pod_status_is(container, "state.waiting.reason", "ErrImagePull") ||
        strstr(message, "ErrImagePull"))
        return message;
    return pod_status_text(
        pod_status_find_event(evidence->events, "Failed", "Failed to pull image"), "message");
}

enum start_state image_pull_explain(const struct pod_evidence *evidence, const json_t *container,
                                    struct buf *out)
{
    const char *image = pod_status_text(container, "image");
    const char *key =
        pod_status_is(container, "name", POD_CONTAINER) ? image_pull_key(evidence) : "pod";
    const char *failure = last_failure(evidence, container);
    if (kube_message_contains_any(failure, "toomanyrequests|Too Many Requests|QPS exceeded"))
        return diagnose_conclude(
            out, POD_DELAYED,
            "pulls of the image %s are being rate-limited; wait, or log in to the "
            "registry with `pull_secrets`",
            image);
    if (kube_message_contains_any(failure,
                                  "no match for platform|no matching manifest|for architecture"))
        return diagnose_conclude(
            out, POD_BLOCKED,
            "the image %s is not built for " HOST_ARCHITECTURE " Linux; change `%s`", image, key);
    if (kube_message_contains_any(failure, ": not found|manifest unknown|name unknown"))
        return diagnose_conclude(
            out, POD_BLOCKED, "there is no image %s; check the name and tag in `%s`", image, key);
    if (kube_message_contains_any(failure,
                                  "access denied|401 Unauthorized|403 Forbidden|unauthorized: |"
                                  "denied: |no basic auth credentials"))
        return diagnose_conclude(out, POD_BLOCKED,
                                 "the image %s does not exist or is private; check `%s`, or name a "
                                 "login in `pull_secrets`",
                                 image, key);
    const char *cause = *failure ? kube_message_root_cause(failure) : "no reason given";
    return diagnose_conclude(
        out, POD_DELAYED,
        "the node cannot pull the image %s (%.*s); it will try again, but check "
        "the registry in `%s`",
        image, QUOTED(cause), key);
}
