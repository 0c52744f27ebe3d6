#include "image/oci.h"

#include <string.h>

#include "base/text.h"

#define OCI "application/vnd.oci.image."
#define DOCKER "application/vnd.docker."

/* Container runtimes give up at about 125. */
#define MAX_LAYERS 256
#define PLATFORMS_TO_NAME 12

const char oci_manifest_types[] =
    OCI "index.v1+json, " OCI "manifest.v1+json, " DOCKER
        "distribution.manifest.list.v2+json, " DOCKER "distribution.manifest.v2+json";

/* Indexed by `is_docker`. */
static const struct media_types {
    const char *manifest;
    const char *config;
    const char *layer;
} media_types_by_format[] = {
    [false] = { OCI "manifest.v1+json", OCI "config.v1+json", OCI "layer.v1.tar+gzip" },
    [true] = { DOCKER "distribution.manifest.v2+json", DOCKER "container.image.v1+json",
               DOCKER "image.rootfs.diff.tar.gzip" },
};

static int malformed(const char *what, struct error *err)
{
    return error_set(err, ERR_INVALID, "its %s is malformed; push it again, or use another image",
                     what);
}

static bool read_descriptor(const json_t *descriptor, struct oci_blob *out)
{
    out->size = json_get_int(descriptor, "size");
    return digest_parse(json_get_text(descriptor, "digest"), &out->digest) && out->size > 0 &&
           json_get_text(descriptor, "mediaType");
}

static json_t *make_descriptor(const char *type, struct oci_blob blob)
{
    return json_pack("{ss ss sI}", "mediaType", type, "digest", blob.digest.text, "size",
                     (json_int_t)blob.size);
}

static bool matches_platform(const json_t *platform, const char *architecture)
{
    return text_equal(json_get_text(platform, "os"), "linux") &&
           text_equal(json_get_text(platform, "architecture"), architecture);
}

static void add_platform(struct buf *out, const json_t *platform)
{
    const char *os = json_get_text(platform, "os");
    const char *architecture = json_get_text(platform, "architecture");
    if (os && architecture && !text_equal(os, "unknown"))
        buf_addf(out, "%s%.20s/%.20s", out->len ? ", " : "", os, architecture);
}

static int platform_error(const struct buf *offered, const char *architecture, struct error *err)
{
    return error_set(err, ERR_INVALID,
                     "it is for %s, and this drover's programs are for linux/%s; use an image "
                     "for that",
                     offered->len ? offered->data : "no known platform", architecture);
}

bool oci_is_index(const json_t *document)
{
    return json_is_array(json_object_get(document, "manifests"));
}

/* Of variants such as amd64/v3, the first in byte order needs the fewest processor features. */
int oci_select_manifest(const json_t *index, const char *architecture, struct digest *out,
                        struct error *err)
{
    const json_t *entries = json_object_get(index, "manifests");
    const json_t *best = NULL;
    const char *best_variant = "";
    AUTO(buf_free) struct buf offered = { 0 };
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *platform = json_object_get(json_array_get(entries, i), "platform");
        const char *variant = json_get_text(platform, "variant");
        variant = variant ? variant : "";
        if (i < PLATFORMS_TO_NAME)
            add_platform(&offered, platform);
        if (matches_platform(platform, architecture) &&
            (!best || strcmp(variant, best_variant) < 0)) {
            best = json_array_get(entries, i);
            best_variant = variant;
        }
    }
    if (!best)
        return platform_error(&offered, architecture, err);
    return digest_parse(json_get_text(best, "digest"), out) ? 0 : malformed("index", err);
}

int oci_read_manifest(const json_t *manifest, struct oci_image *image, struct error *err)
{
    if (json_get_int(manifest, "schemaVersion") == 1)
        return error_set(err, ERR_INVALID,
                         "it is in Docker's first format, which runtimes have dropped; use a newer "
                         "image");
    const json_t *config = json_object_get(manifest, "config");
    const json_t *layers = json_object_get(manifest, "layers");
    if (!read_descriptor(config, &image->config_blob) || json_array_size(layers) > MAX_LAYERS)
        return malformed("manifest", err);
    const char *type = json_get_text(config, "mediaType");
    image->is_docker = text_equal(type, media_types_by_format[true].config);
    if (!text_equal(type, media_types_by_format[image->is_docker].config))
        return error_set(err, ERR_INVALID, "it is not a container image, but %.100s", type);
    image->layers = json_array();
    for (size_t i = 0; i < json_array_size(layers); i++) {
        if (!read_descriptor(json_array_get(layers, i), &(struct oci_blob){ 0 }))
            return malformed("manifest", err);
        json_array_append(image->layers, json_array_get(layers, i));
    }
    return 0;
}

/* Tools that are written in Go leave an empty member out, or make it null. */
static json_t *ensure_member(json_t *object, const char *key, json_t *empty)
{
    const json_t *present = json_object_get(object, key);
    if (present && json_typeof(present) == json_typeof(empty))
        json_decref(empty);
    else
        json_object_set_new(object, key, empty);
    return json_object_get(object, key);
}

int oci_read_config(const json_t *config, const char *architecture, struct oci_image *image,
                    struct error *err)
{
    if (!json_is_object(json_object_get(config, "rootfs")) ||
        json_array_size(json_at(config, "rootfs.diff_ids")) != json_array_size(image->layers))
        return malformed("config", err);
    if (!matches_platform(config, architecture)) {
        AUTO(buf_free) struct buf offered = { 0 };
        add_platform(&offered, config);
        return platform_error(&offered, architecture, err);
    }
    image->config = json_deep_copy(config);
    ensure_member(json_object_get(image->config, "rootfs"), "diff_ids", json_array());
    ensure_member(ensure_member(image->config, "config", json_object()), "Env", json_array());

    /* A history has to account for every layer. */
    json_t *history = ensure_member(image->config, "history", json_array());
    if (json_array_size(history) == 0)
        for (size_t i = 0; i < json_array_size(image->layers); i++)
            json_array_append_new(history, json_object());
    return 0;
}

struct oci_blob oci_layer(const struct oci_image *image, size_t index)
{
    struct oci_blob blob = { 0 };
    read_descriptor(json_array_get(image->layers, index), &blob);
    return blob;
}

static const char *value_of(const json_t *entry, const char *name)
{
    const char *rest = json_is_string(entry) ? text_after(json_string_value(entry), name) : NULL;
    return rest ? text_after(rest, "=") : NULL;
}

const char *oci_getenv(const struct oci_image *image, const char *name)
{
    const json_t *env = json_at(image->config, "config.Env");
    for (size_t i = json_array_size(env); i-- > 0;)
        if (value_of(json_array_get(env, i), name))
            return value_of(json_array_get(env, i), name);
    return NULL;
}

void oci_setenv(struct oci_image *image, const char *name, const char *value)
{
    json_t *env = json_at(image->config, "config.Env");
    AUTO_FREE char *entry = xasprintf("%s=%s", name, value);
    for (size_t i = json_array_size(env); i-- > 0;)
        if (value_of(json_array_get(env, i), name))
            json_array_remove(env, i);
    json_array_append_new(env, json_text(entry));
}

void oci_set_working_dir(struct oci_image *image, const char *path)
{
    json_object_set_new(json_object_get(image->config, "config"), "WorkingDir", json_text(path));
}

void oci_add_layer(struct oci_image *image, const struct layer *layer, const char *note)
{
    json_array_append_new(
        image->layers, make_descriptor(media_types_by_format[image->is_docker].layer, layer->blob));
    json_array_append_new(json_at(image->config, "rootfs.diff_ids"),
                          json_text(layer->diff_id.text));
    json_array_append_new(json_object_get(image->config, "history"),
                          json_pack("{ss}", "created_by", note));
}

char *oci_write_config(const struct oci_image *image)
{
    return json_format(image->config);
}

char *oci_write_manifest(const struct oci_image *image, struct oci_blob config)
{
    AUTO_JSON json_t *manifest =
        json_pack("{si ss so sO}", "schemaVersion", 2, "mediaType", oci_manifest_type(image),
                  "config", make_descriptor(media_types_by_format[image->is_docker].config, config),
                  "layers", image->layers);
    return json_format(manifest);
}

const char *oci_manifest_type(const struct oci_image *image)
{
    return media_types_by_format[image->is_docker].manifest;
}

void oci_image_free(struct oci_image *image)
{
    json_decref(image->layers);
    json_decref(image->config);
    *image = (struct oci_image){ 0 };
}
