/* The backend that runs workers as processes on this machine. */
#pragma once

#include "platform/backend.h"

MUST_CHECK int local_backend_check(const struct backend_config *config, struct capacity *capacity,
                                   struct strlist *warnings, struct error *err);

MUST_CHECK int local_backend_open(const struct backend_config *config, struct strlist *warnings,
                                  struct backend **out, struct error *err);
