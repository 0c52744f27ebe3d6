/* The documents that describe an image, in their OCI and Docker forms: an index of platforms, a
 * manifest of blobs, and a config. Whatever is malformed fails with ERR_INVALID. */
#pragma once

#include "base/json.h"
#include "base/sha256.h"

/* For an Accept header. */
extern const char oci_manifest_types[];

struct blob {
    struct digest digest;
    int64_t size;
};

/* A layer that drover has made: a tar archive under gzip. */
struct layer {
    struct blob blob;
    struct digest diff_id; /* of the archive itself */
};

/* A zeroed one is empty. */
struct oci_image {
    bool is_docker;
    json_t *layers; /* descriptors, from the bottom up */
    struct blob config_blob;
    json_t *config;
};

bool oci_is_index(const json_t *document);

/* Gives the manifest that an index has for Linux on this architecture. */
MUST_CHECK int oci_choose(const json_t *index, const char *architecture, struct digest *out,
                          struct error *err);

/* These two fill an empty image, in this order. */
MUST_CHECK int oci_read_manifest(const json_t *manifest, struct oci_image *image,
                                 struct error *err);
MUST_CHECK int oci_read_config(const json_t *config, const char *architecture,
                               struct oci_image *image, struct error *err);

struct blob oci_layer(const struct oci_image *image, size_t index);

/* The value of one of the config's variables, or NULL. */
const char *oci_getenv(const struct oci_image *image, const char *name);
void oci_setenv(struct oci_image *image, const char *name, const char *value);

void oci_set_working_folder(struct oci_image *image, const char *path);

/* `note` is for the image's history. */
void oci_add_layer(struct oci_image *image, const struct layer *layer, const char *note);

/* The same image always gives the same bytes. The caller frees them. */
NEVER_NULL char *oci_write_config(const struct oci_image *image);
NEVER_NULL char *oci_write_manifest(const struct oci_image *image, struct blob config);

const char *oci_manifest_type(const struct oci_image *image);

void oci_image_free(struct oci_image *image);
DEFINE_AUTO_STRUCT(struct oci_image, oci_image_free)
