#include "client/image_build/base_image_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"
#include "image/architecture.h"
#include "image/layer_python_scan.h"
#include "image/registry_blobs.h"
#include "image/registry_manifests.h"
#include "term/terminal.h"

static bool shares_registry(const struct build_state *build, const struct image_name *name)
{
    return text_equal(name->host, build->target.name.host);
}

int base_image_pull(struct build_state *build, struct image_name name, struct error *err)
{
    name.plain_http = shares_registry(build, &name) && build->target.name.plain_http;
    build->source = registry_open(name, false);
    return registry_pull_image(&build->source, name.version, HOST_ARCHITECTURE, &build->image, err);
}

static int fetch(struct build_state *build, struct oci_blob blob, const char *path,
                 struct error *err)
{
    if (access(path, F_OK) < 0 &&
        registry_download_blob(&build->source, blob, path,
                               build_state_start_progress(build, "fetching"), err) < 0)
        return error_wrap(err, "fetch a layer of the base");
    progress_bar_erase(&build->progress_bar);
    return 0;
}

int base_image_push(struct build_state *build, struct error *err)
{
    const struct image_name *name = &build->source.name;
    const char *from = shares_registry(build, name) ? name->repository : NULL;
    for (size_t i = 0; i < json_array_size(build->image.layers); i++) {
        struct oci_blob blob = oci_layer(&build->image, i);
        AUTO_FREE char *path = build_cache_file(&build->cache, blob.digest);
        bool present;
        if (build_state_find_or_mount(build, "base", blob, from, &present, err) < 0 ||
            (!present && (fetch(build, blob, path, err) < 0 ||
                          build_state_upload(build, "base", blob, err) < 0)))
            return -1;
    }
    return 0;
}

static int read_layer(struct build_state *build, struct oci_blob blob, json_t *contents,
                      struct error *err)
{
    AUTO_FREE char *path = build_cache_file(&build->cache, blob.digest);
    if (fetch(build, blob, path, err) < 0)
        return -1;
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, errno, "read %s", path);
    return layer_scan_read_layer(contents, fd, err) < 0 ? error_wrap(err, "read the base") : 0;
}

int base_image_scan(struct build_state *build, bool libc_is_enough, json_t **out, struct error *err)
{
    AUTO_FREE char *subject = xasprintf("contents " DROVER_VERSION " %d %s", libc_is_enough,
                                        build->image.config_blob.digest.text);
    struct digest key = sha256_of(subject, strlen(subject));
    *out = build_cache_get(&build->cache, key);
    if (*out)
        return 0;

    terminal_print_notice(STYLE_PLAIN, "  ", "Looking in the base for its %s, which is done once.",
                          libc_is_enough ? "C library" : "Python");
    AUTO_JSON json_t *contents = json_object();
    for (size_t i = 0; i < json_array_size(build->image.layers); i++) {
        if (read_layer(build, oci_layer(&build->image, i), contents, err) < 0)
            return -1;
        if (libc_is_enough && layer_scan_libc(contents).minor > 0)
            break;
    }
    build_cache_put(&build->cache, key, json_incref(contents));
    *out = STEAL(contents);
    return 0;
}
