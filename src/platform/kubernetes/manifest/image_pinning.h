/* Keeps a revision's workers on one image while its tag moves. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* The image that a pod's container was started from, by digest, and borrowed; or NULL. */
const char *image_pinning_find_image(const json_t *pod);

/* A new name under which a node gets the image that has `ran`. NULL if that may not work: `ran` is
 * NULL or of another repository, as after a mirror or an import, or nodes may not pull. */
char *image_pinning_name_image(const struct spec *spec, const char *ran);
