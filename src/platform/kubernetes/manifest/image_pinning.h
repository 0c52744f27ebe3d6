/* Pins a revision's workers to one image digest, even if the image's tag moves. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* Returns the image, by digest, that a pod's container was started from, or NULL if it has not
 * started. The result is borrowed from the pod. */
const char *image_pinning_running_image(const json_t *pod);

/* Returns the spec's image with the digest of `ran`, which the caller frees. Returns NULL if a node
 * might be unable to pull that: `ran` is NULL or from another repository (as with a mirror or an
 * import), or pulls are forbidden. It also does if the spec already names a digest. */
char *image_pinning_pinned_name(const struct spec *spec, const char *ran);
