/* The words before the command of a plain service's replica. They do for its GPU what the agent
 * does in any other pod: they add the driver's folders to the search paths, and end the container
 * with AGENT_EXIT_NO_GPU if the GPU cannot be used. */
#pragma once

#include "base/json.h"
#include "spec/spec.h"

/* Returns a new array, which is empty for a GPU of no known make. A built image has the agent. In
 * any other, the image's shell does the work. */
json_t *plain_gpu_command_prefix(const struct spec *spec);
