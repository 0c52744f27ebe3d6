/* Makes NVIDIA's driver findable where it is mounted as a plain folder, as on GKE. */
#pragma once

#include "base/strlist.h"

#define DRIVER_MOUNT "/usr/local/nvidia"
#define DRIVER_LIBRARY "libcuda.so.1"
#define RENDER_NODES "/dev/dri/renderD*"

/* Where the driver's library is, if it is on no search path of the container. */
#define USUAL_LIBRARY_PATH                                                                         \
    DRIVER_MOUNT "/lib64:/usr/lib:/usr/lib64:/usr/lib/x86_64-linux-gnu:"                           \
                 "/usr/lib/aarch64-linux-gnu:/usr/local/lib:/lib64:/usr/lib/wsl/lib:"              \
                 "/run/opengl-driver/lib"

#define CHECK_THE_NODE "ask an administrator to check the node's GPU driver and container runtime"

/* If the folder `mount` holds the driver, this adds to `overrides` each search path that lacks it,
 * as NAME=VALUE. The driver's folders come after those that `given`, or else this process's
 * environment, has in that path. */
void driver_paths_add(const char *mount, const struct strlist *given, struct strlist *overrides);
