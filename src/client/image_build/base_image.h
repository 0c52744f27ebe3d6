/* The image that a build starts from. */
#pragma once

#include "client/image_build/build_state.h"

/* Opens the bakery's source, and fills its image from there. */
MUST_CHECK int base_image_pull(struct build_state *build, struct image_name name,
                               struct error *err);

/* Gets its layers into the target: by mounts within one registry, and else by way of the cache. */
MUST_CHECK int base_image_push(struct build_state *build, struct error *err);

/* Gives what contents.h finds in its layers, which are fetched only the first time. With
 * `libc_is_enough` it stops at the layer that has the C library. */
MUST_CHECK int base_image_examine(struct build_state *build, bool libc_is_enough, json_t **out,
                                  struct error *err);
