/* Has this machine's pip install wheels for another machine's Python. */
#pragma once

#include "image/layer_scan.h"
#include "spec/spec.h"

struct pip_target {
    char version[32]; /* 3.12.4, or 3.12 */
    struct libc libc;
    char *interpreter; /* what follows #! in a script */
};

/* Installs the file's `build.requirements` into `destination`, where nothing then tells of this
 * machine or of where the wheels came from. It must lie in `scratch`, which a failure removes. */
MUST_CHECK int pip_install(struct spec *spec, const char *folder, const struct pip_target *target,
                           const char *scratch, const char *destination, struct error *err);
