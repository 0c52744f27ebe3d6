#include "platform/kubernetes/diagnose/image_pull.h"

#include <string.h>

#include "platform/kubernetes/diagnose/pod_status.h"
#include "platform/kubernetes/manifest/manifest.h"

const char *image_pull_key(const struct evidence *evidence)
{
    const struct spec *spec = evidence->spec;
    bool has_own = evidence->is_coordinator && spec && spec->cluster.coordinator_image;
    return has_own ? "coordinator_image" : "image";
}

/* Before 1.32 a back-off hid the failure, which is then left only in an event. */
static const char *last_failure(const struct evidence *evidence, const json_t *container)
{
    const char *message = pod_status_text(container, "state.waiting.message");
    if (pod_status_is(container, "state.waiting.reason", "ErrImagePull") ||
        strstr(message, "ErrImagePull"))
        return message;
    return pod_status_text(pod_status_event(evidence, "Failed", "Failed to pull image"), "message");
}

enum outlook image_pull_explain(const struct evidence *evidence, const json_t *container,
                                struct buf *out)
{
    const char *image = pod_status_text(container, "image");
    const char *key =
        pod_status_is(container, "name", POD_CONTAINER) ? image_pull_key(evidence) : "pod";
    const char *failure = last_failure(evidence, container);
    if (pod_status_mentions(failure, "toomanyrequests|Too Many Requests|QPS exceeded"))
        return pod_status_conclude(
            out, OUTLOOK_DELAYED,
            "pulls of the image %s are being rationed; wait, or log in to the "
            "registry with `pull_secrets`",
            image);
    if (pod_status_mentions(failure, "no match for platform|no matching manifest|for architecture"))
        return pod_status_conclude(
            out, OUTLOOK_HOPELESS,
            "the image %s is not built for " HOST_ARCHITECTURE " Linux; change `%s`", image, key);
    if (pod_status_mentions(failure, ": not found|manifest unknown|name unknown"))
        return pod_status_conclude(out, OUTLOOK_HOPELESS,
                                   "there is no image %s; check the name and tag in `%s`", image,
                                   key);
    if (pod_status_mentions(failure, "access denied|401 Unauthorized|403 Forbidden|unauthorized: |"
                                     "denied: |no basic auth credentials"))
        return pod_status_conclude(
            out, OUTLOOK_HOPELESS,
            "the image %s does not exist or is private; check `%s`, or name a "
            "login in `pull_secrets`",
            image, key);
    const char *cause = *failure ? pod_status_innermost(failure) : "no reason given";
    return pod_status_conclude(
        out, OUTLOOK_DELAYED,
        "the node cannot pull the image %s (%.*s); it will try again, but check "
        "the registry in `%s`",
        image, QUOTED(cause), key);
}
