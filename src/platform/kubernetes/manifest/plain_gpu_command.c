#include "platform/kubernetes/manifest/plain_gpu_command.h"

#include "agent/gpu/driver_paths.h"
#include "model/gpu_resource.h"
#include "wire/container_contract.h"
#include "wire/image_paths.h"

/* These follow agent/gpu/. They use only the shell's built-in commands, and have neither "$(" nor
 * "$$", which the kubelet would expand. */
static const char add_driver_paths[] =
    "if [ -e " DRIVER_MOUNT "/lib64/" DRIVER_LIBRARY " ]; then\n"
    "  export LD_LIBRARY_PATH=\"${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}" DRIVER_MOUNT "/lib64\"\n"
    "  export LIBRARY_PATH=\"${LIBRARY_PATH:+$LIBRARY_PATH:}" DRIVER_MOUNT "/lib64\"\n"
    "  export PATH=\"$PATH:" DRIVER_MOUNT "/bin\"\n"
    "fi\n";

static const char require_device[] =
    "  device() {\n"
    "    for file in /dev/dxg /dev/nvmap $1; do\n"
    "      [ -c $file ] && [ -r $file ] && [ -w $file ] && return\n"
    "    done\n"
    "    echo \"drover: this container cannot open $1; " CHECK_THE_NODE "\" >&2\n"
    "    exit 1\n"
    "  }\n";

static const char check_nvidia[] =
    "  device /dev/nvidiactl\n"
    "  device '/dev/nvidia[0-9]*'\n"
    "  while read -r line; do\n"
    "    case $line in */libcuda.so.*) exit 0 ;; esac\n"
    "  done </proc/self/mountinfo\n"
    "  folders=$LD_LIBRARY_PATH:" USUAL_LIBRARY_PATH "\n"
    "  IFS=:\n"
    "  for folder in $folders; do\n"
    "    [ -s \"$folder/" DRIVER_LIBRARY "\" ] && exit 0\n"
    "  done\n"
    "  case $NVIDIA_DRIVER_CAPABILITIES in *compute* | *all*) ;; *graphics*) exit 0 ;; esac\n"
    "  echo \"drover: this container has the device, but not the driver's " DRIVER_LIBRARY
    "; " CHECK_THE_NODE "\" >&2\n"
    "  exit 1\n";

static const char *check_for(enum gpu_vendor vendor)
{
    switch (vendor) {
    case GPU_NVIDIA:
        return check_nvidia;
    case GPU_AMD:
        return "  device /dev/kfd\n  device '" RENDER_NODES "'\n";
    case GPU_INTEL:
        return "  device '" RENDER_NODES "'\n";
    case GPU_OTHER:
    case GPU_NONE:
        break;
    }
    return NULL;
}

/* The check is in a subshell, so that its variables do not reach the command. */
json_t *plain_gpu_command_prefix(const struct spec *spec)
{
    const char *check = check_for(gpu_resource_vendor(spec->resources.gpu_resource));
    if (!check)
        return json_array();
    if (spec->build.wanted)
        return json_pack("[ss]", IMAGE_PATHS_AGENT, "exec");
    return json_pack("[ssos]", "sh", "-c",
                     json_sprintf("%s(\n%s%s) || exit %d\nexec \"$@\"\n", add_driver_paths,
                                  require_device, check, AGENT_EXIT_NO_GPU),
                     "sh");
}
