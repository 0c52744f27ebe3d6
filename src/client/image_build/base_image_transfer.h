/* The image that a build starts from. */
#pragma once

#include "client/image_build/shared_build_state.h"

/* Opens `build->source`, and pulls the base image's manifest and config into `build->image`. */
MUST_CHECK int base_image_pull(struct build_state *build, struct image_name name,
                               struct error *err);

/* Copies the base image's layers to the target: by mounting them within one registry, or else
 * through the build cache. */
MUST_CHECK int base_image_push(struct build_state *build, struct error *err);

/* Sets `out` to a new reference to what image/layer_python_scan.h finds in the base image. The
 * result is cached, so the layers are downloaded only once. With `libc_is_enough`, it stops at the
 * layer that has the C library. */
MUST_CHECK int base_image_scan(struct build_state *build, bool libc_is_enough, json_t **out,
                               struct error *err);
