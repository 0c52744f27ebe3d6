#include "client/image_build/base_image.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "image/blobs.h"
#include "image/layer_scan.h"
#include "image/manifests.h"
#include "platform/kubernetes/manifest/manifest.h"
#include "term/terminal.h"

static bool shares_registry(const struct bakery *bakery, const struct image_name *name)
{
    return text_equal(name->host, bakery->target.name.host);
}

int base_pull(struct bakery *bakery, struct image_name name, struct error *err)
{
    name.is_plain = shares_registry(bakery, &name) && bakery->target.name.is_plain;
    bakery->source = registry_open(name, false);
    return tags_pull(&bakery->source, name.version, POD_ARCHITECTURE, &bakery->image, err);
}

static int fetch(struct bakery *bakery, struct blob blob, const char *path, struct error *err)
{
    if (access(path, F_OK) < 0 &&
        blobs_download(&bakery->source, blob, path, bakery_meter(bakery, "fetching"), err) < 0)
        return error_wrap(err, "fetch a layer of the base");
    meter_erase(&bakery->meter);
    return 0;
}

int base_push(struct bakery *bakery, struct error *err)
{
    const struct image_name *name = &bakery->source.name;
    const char *from = shares_registry(bakery, name) ? name->repository : NULL;
    for (size_t i = 0; i < json_array_size(bakery->image.layers); i++) {
        struct blob blob = oci_layer(&bakery->image, i);
        AUTO_FREE char *path = cache_file(&bakery->cache, blob.digest);
        bool taken;
        if (bakery_offer(bakery, "base", blob, from, &taken, err) < 0 ||
            (!taken &&
             (fetch(bakery, blob, path, err) < 0 || bakery_upload(bakery, "base", blob, err) < 0)))
            return -1;
    }
    return 0;
}

static int read_layer(struct bakery *bakery, struct blob blob, json_t *contents, struct error *err)
{
    AUTO_FREE char *path = cache_file(&bakery->cache, blob.digest);
    if (fetch(bakery, blob, path, err) < 0)
        return -1;
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "read %s", path);
    return contents_read_layer(contents, fd, err) < 0 ? error_wrap(err, "read the base") : 0;
}

int base_examine(struct bakery *bakery, bool libc_is_enough, json_t **out, struct error *err)
{
    AUTO_FREE char *subject = xasprintf("contents " DROVER_VERSION " %d %s", libc_is_enough,
                                        bakery->image.config_blob.digest.text);
    struct digest key = sha256_of(subject, strlen(subject));
    *out = cache_recall(&bakery->cache, key);
    if (*out)
        return 0;

    terminal_say(STYLE_PLAIN, "  ", "Looking in the base for its %s, which is done once.",
                 libc_is_enough ? "C library" : "Python");
    AUTO_JSON json_t *contents = json_object();
    for (size_t i = 0; i < json_array_size(bakery->image.layers); i++) {
        if (read_layer(bakery, oci_layer(&bakery->image, i), contents, err) < 0)
            return -1;
        if (libc_is_enough && contents_libc(contents).minor > 0)
            break;
    }
    cache_remember(&bakery->cache, key, json_incref(contents));
    *out = STEAL(contents);
    return 0;
}
