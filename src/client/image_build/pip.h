/* Runs this machine's pip to install wheels for the Python in an image. */
#pragma once

#include "image/layer_python_scan.h"
#include "spec/spec.h"

struct pip_target {
    char version[32]; /* 3.12.4, or 3.12 */
    struct image_libc libc;
    char *interpreter; /* what follows #! in a script */
};

/* Installs the spec's `build.requirements` into `destination`, and removes every trace of this
 * machine and of where the wheels came from. `destination` must be inside `scratch`, which is
 * removed on failure. */
MUST_CHECK int pip_install(struct spec *spec, const char *folder, const struct pip_target *target,
                           const char *scratch, const char *destination, struct error *err);
