/* The platform that runs the coordinator and the workers as pods in a Kubernetes namespace. */
#pragma once

#include "platform/platform.h"

extern const struct platform kubernetes_platform;
