/* Reads and writes whole images, but for their layers. */
#pragma once

#include "image/oci.h"
#include "image/registry.h"

#define TAG_DIGITS 16

/* Fills the empty image from a tag or a digest. From an index it takes the architecture's. */
MUST_CHECK int manifests_pull(struct registry *registry, const char *version,
                              const char *architecture, struct oci_image *image, struct error *err);

MUST_CHECK int manifests_has(struct registry *registry, const char *tag, bool *out,
                             struct error *err);

/* The repository must have the layers. The tag is the first TAG_DIGITS of the digest. */
MUST_CHECK int manifests_push(struct registry *registry, const struct oci_image *image,
                              struct digest *out, struct error *err);
