/* The parts of a pod that decide whether its container sees a GPU. */
#pragma once

#include "platform/kubernetes/manifest/manifest.h"

#define NVIDIA_RUNTIME_CLASS "nvidia"

/* True if the workers have NVIDIA's GPUs, and the file leaves their RuntimeClass to drover. */
bool gpu_access_may_use_runtime_class(const struct spec *spec);

/* Completes a pod into which the spec's `pod` has been merged, since that may ask for a GPU. A
 * pod with a GPU is made to check it, and any other pod has the node's GPUs hidden. */
void gpu_access_set(json_t *pod, const struct pod_plan *plan);
