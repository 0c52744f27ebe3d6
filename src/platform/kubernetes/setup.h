/* `drover setup` for a cluster: applies or prints the objects of provision/namespace_setup.h. */
#pragma once

#include "platform/platform.h"

MUST_CHECK int kubernetes_setup(const struct setup_request *request, bool *is_complete,
                                struct error *err);
