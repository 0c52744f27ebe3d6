#pragma once

#include "coordinator/state.h"

/* A new object with all that `drover status --json` prints. Its fields are a promise to users. */
MUST_CHECK int status_describe(struct coordinator *coordinator, json_t **out, struct error *err);
