#include "platform/kubernetes/manifest/image_pinning.h"

#include <string.h>

#include "base/text.h"
#include "platform/kubernetes/diagnose/pod_status_fields.h"
#include "platform/kubernetes/names.h"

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

/* As in pod_merge(), a container without a name is drover's, and a later one overrides. */
static const char *setting_in_pod(const struct spec *spec, const char *key)
{
    const json_t *containers = json_at(spec->cluster.pod, "spec.containers");
    for (size_t i = json_array_size(containers); i-- > 0;) {
        const json_t *container = json_array_get(containers, i);
        const char *name = json_get_text(container, "name");
        if ((!name || text_equal(name, POD_CONTAINER)) && json_get_text(container, key))
            return json_get_text(container, key);
    }
    return NULL;
}

const char *image_pinning_tag(const struct spec *spec)
{
    const char *image = spec->cluster.image;
    return image && !strchr(image, '@') && !setting_in_pod(spec, "image") ? image : NULL;
}

bool image_pinning_has_pull_policy(const struct spec *spec)
{
    return setting_in_pod(spec, "imagePullPolicy");
}

bool image_pinning_forbids_pulls(const struct spec *spec)
{
    return text_equal(setting_in_pod(spec, "imagePullPolicy"), "Never");
}

static const char *digest_of(const char *name)
{
    return strrchr(name, '@') ? strrchr(name, '@') + 1 : name;
}

bool image_pinning_same_digest(const char *a, const char *b)
{
    return a && b && text_equal(digest_of(a), digest_of(b));
}

static char *repository_of(const char *image)
{
    const char *colon = strrchr(image, ':');
    return xstrndup(image, colon && !strchr(colon, '/') ? (size_t)(colon - image) : strlen(image));
}

char *image_pinning_pinned_name(const struct spec *spec, const char *ran)
{
    const char *image = image_pinning_tag(spec);
    if (!ran || !strchr(ran, '@') || !image || image_pinning_forbids_pulls(spec))
        return NULL;
    AUTO_FREE char *repository = repository_of(image);
    return xasprintf("%s@%s", repository, digest_of(ran));
}

bool image_pinning_is_own_repository(const struct spec *spec, const char *ran)
{
    AUTO_FREE char *repository = repository_of(spec->cluster.image);
    const char *digest = text_after(skip_docker_hub(ran), skip_docker_hub(repository));
    return digest && *digest == '@';
}
