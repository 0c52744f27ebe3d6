#include "platform/kubernetes/manifest/image_pinning.h"

#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"

const char *image_pinning_running_image(const json_t *pod)
{
    const char *id = json_get_text(pod_status_container(pod), "imageID");
    const char *scheme = id ? strstr(id, "://") : NULL;
    return scheme ? scheme + strlen("://") : id && *id ? id : NULL;
}

static const char *skip_docker_hub(const char *name)
{
    const char *rest = text_after(name, "docker.io/");
    rest = rest ? rest : name;
    return text_after(rest, "library/") ? text_after(rest, "library/") : rest;
}

static bool forbids_pulls(const json_t *pod)
{
    const json_t *containers = json_at(pod, "spec.containers");
    for (size_t i = 0; i < json_array_size(containers); i++)
        if (text_equal(json_get_text(json_array_get(containers, i), "imagePullPolicy"), "Never"))
            return true;
    return false;
}

char *image_pinning_pinned_name(const struct spec *spec, const char *ran)
{
    const char *image = spec->cluster.image;
    if (!ran || !image || strchr(image, '@') || forbids_pulls(spec->cluster.pod))
        return NULL;
    const char *colon = strrchr(image, ':');
    size_t len = colon && !strchr(colon, '/') ? (size_t)(colon - image) : strlen(image);
    AUTO_FREE char *repository = xstrndup(image, len);
    const char *digest = text_after(skip_docker_hub(ran), skip_docker_hub(repository));
    return digest && *digest == '@' ? xasprintf("%s%s", repository, digest) : NULL;
}
