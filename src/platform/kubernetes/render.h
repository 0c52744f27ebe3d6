/* `drover render` for a cluster: prints the objects of manifest/rendered.h. */
#pragma once

#include "platform/platform.h"

extern const struct render_ops kubernetes_render_ops;
