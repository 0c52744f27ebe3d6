/* The documents that describe an image, in their OCI and Docker forms: an index of platforms, a
 * manifest of blobs, and a config. Whatever is malformed fails with ERR_INVALID. */
#pragma once

#include "base/json.h"
#include "base/sha256.h"

/* For an Accept header. */
extern const char oci_manifest_types[];

struct oci_blob {
    struct digest digest;
    int64_t size;
};

/* A layer that drover has built: a gzipped tar archive. */
struct layer {
    struct oci_blob blob;
    struct digest diff_id; /* the digest of the uncompressed archive */
};

/* A zeroed struct is empty. */
struct oci_image {
    bool is_docker;
    json_t *layers; /* descriptors, from the bottom up */
    struct oci_blob config_blob;
    json_t *config;
};

bool oci_is_index(const json_t *document);

/* Finds the digest of the manifest that an index lists for Linux on this architecture. */
MUST_CHECK int oci_select_manifest(const json_t *index, const char *architecture,
                                   struct digest *out, struct error *err);

/* Starts to fill an empty image from its manifest. */
MUST_CHECK int oci_read_manifest(const json_t *manifest, struct oci_image *image,
                                 struct error *err);

/* Completes the image after oci_read_manifest(). Fails if it is for another platform. */
MUST_CHECK int oci_read_config(const json_t *config, const char *architecture,
                               struct oci_image *image, struct error *err);

struct oci_blob oci_layer(const struct oci_image *image, size_t index);

/* Returns the value of an environment variable in the image's config, or NULL. */
const char *oci_getenv(const struct oci_image *image, const char *name);
void oci_setenv(struct oci_image *image, const char *name, const char *value);

void oci_set_working_dir(struct oci_image *image, const char *path);

/* Adds a layer on top. `note` becomes its entry in the image's history. */
void oci_add_layer(struct oci_image *image, const struct layer *layer, const char *note);

/* The writers return JSON text, which the caller frees. The same image always gives the same
 * bytes. */
NEVER_NULL char *oci_write_config(const struct oci_image *image);
NEVER_NULL char *oci_write_manifest(const struct oci_image *image, struct oci_blob config);

const char *oci_manifest_type(const struct oci_image *image);

void oci_image_free(struct oci_image *image);
DEFINE_AUTO_STRUCT(struct oci_image, oci_image_free)
