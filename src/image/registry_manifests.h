/* Pulls and pushes an image's manifest and config. Its layers are moved by registry_blobs.h. */
#pragma once

#include "image/oci.h"
#include "image/registry.h"

#define IMAGE_TAG_DIGITS 16

/* Fills an empty image from `version`, which is a tag or a digest. If that names an index, it takes
 * the image for `architecture`. */
MUST_CHECK int registry_pull_image(struct registry *registry, const char *version,
                                   const char *architecture, struct oci_image *image,
                                   struct error *err);

/* Gives the digest of the manifest or the index that the tag names now. */
MUST_CHECK int registry_resolve_tag(struct registry *registry, const char *tag, struct digest *out,
                                    struct error *err);

MUST_CHECK int registry_has_tag(struct registry *registry, const char *tag, bool *out,
                                struct error *err);

/* Pushes the config and the manifest, and sets `out` to the manifest's digest. The tag is the first
 * IMAGE_TAG_DIGITS digits of that digest. The repository must already have the layers. */
MUST_CHECK int registry_push_image(struct registry *registry, const struct oci_image *image,
                                   struct digest *out, struct error *err);
