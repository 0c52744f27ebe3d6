/* The layer of the file's `build.requirements`. */
#pragma once

#include "client/image_build/build_state.h"

/* Gets it into the target, and adds it to the image, with the variables that lead to it. The image
 * must still be the base. */
MUST_CHECK int package_layer_add(struct build_state *build, struct error *err);
