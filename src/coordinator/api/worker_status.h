/* The part of a status that is about workers: what they use, how they scale, and what they serve.
 */
#pragma once

#include "coordinator/state.h"

MUST_CHECK int worker_status_describe(const struct coordinator *coordinator, json_t *status,
                                      struct error *err);
