#include "agent/gpu/gpu_check.h"

#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/gpu/cuda_library.h"
#include "agent/gpu/driver_paths.h"
#include "base/alloc.h"
#include "model/gpu_resource.h"

#define WSL_DEVICE "/dev/dxg"
#define JETSON_DEVICE "/dev/nvmap"

DEFINE_AUTO_STRUCT(glob_t, globfree)

static void find_files(const char *root, const char *pattern, glob_t *found)
{
    AUTO_FREE char *whole = xasprintf("%s%s", root, pattern);
    glob(whole, 0, NULL, found);
}

static bool has_file(const char *root, const char *pattern)
{
    AUTO(globfree) glob_t found = { 0 };
    find_files(root, pattern, &found);
    return found.gl_pathc > 0;
}

/* One usable device is enough, since partitions and shares do not each have one. */
static int require_device(const char *root, const char *pattern, struct error *err)
{
    AUTO(globfree) glob_t found = { 0 };
    find_files(root, pattern, &found);
    error_record(err, ERR_NOT_FOUND, "its container has no %s; " CHECK_THE_NODE, pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        struct stat device;
        if (stat(path, &device) < 0 || !S_ISCHR(device.st_mode))
            continue;
        if (access(path, R_OK | W_OK) == 0)
            return 0;
        if (errno == EACCES)
            error_record(err, ERR_DENIED,
                         "user %u may not open %s; add its group, %u, to `supplementalGroups` in "
                         "`pod`",
                         getuid(), path, device.st_gid);
        else
            error_record(err, ERR_DENIED, "%s cannot be opened: %s; " CHECK_THE_NODE, path,
                         strerror(errno));
    }
    return -1;
}

/* A device plugin may pass the devices by itself, while only the runtime adds the libraries. */
static int require_cuda_library(const char *root, const char *library_path, struct error *err)
{
    const char *wanted = getenv("NVIDIA_DRIVER_CAPABILITIES");
    bool lacks_compute = wanted && *wanted && !strstr(wanted, "compute") && !strstr(wanted, "all");
    if (cuda_library_is_present(root, library_path) ||
        (lacks_compute && strstr(wanted, "graphics")))
        return 0;
    return error_set(err, ERR_NOT_FOUND,
                     "its container has the device, but not the driver's " DRIVER_LIBRARY "; %s",
                     lacks_compute ? "add `compute` to NVIDIA_DRIVER_CAPABILITIES, in the image or "
                                     "in `pod`"
                                   : CHECK_THE_NODE);
}

int gpu_check(const char *root, const char *resource, const char *library_path, struct error *err)
{
    bool is_wsl = has_file(root, WSL_DEVICE);
    switch (gpu_resource_vendor(resource)) {
    case GPU_NVIDIA:
        if (!is_wsl && !has_file(root, JETSON_DEVICE) &&
            (require_device(root, "/dev/nvidiactl", err) < 0 ||
             require_device(root, "/dev/nvidia[0-9]*", err) < 0))
            return -1;
        return require_cuda_library(root, library_path, err);
    case GPU_AMD:
        if (!is_wsl && require_device(root, "/dev/kfd", err) < 0)
            return -1;
        return is_wsl ? 0 : require_device(root, RENDER_NODES, err);
    case GPU_INTEL:
        return is_wsl ? 0 : require_device(root, RENDER_NODES, err);
    case GPU_OTHER:
    case GPU_NONE:
        break;
    }
    return 0;
}
