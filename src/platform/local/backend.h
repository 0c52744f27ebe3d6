/* Workers as processes on this machine. */
#pragma once

#include "platform/local/capacity.h"

MUST_CHECK int local_backend_new(const struct backend_config *config, const struct machine *machine,
                                 struct backend **out, struct error *err);
