/* The platform that runs workers as processes on this machine. */
#pragma once

#include "platform/platform.h"

extern const struct platform local_platform;
