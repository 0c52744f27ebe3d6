/* A task's nested parameters as one flat object, which is how tables and charts name them. */
#pragma once

#include "base/json.h"

/* Returns a new object in which {"model": {"depth": 3}} has become {"model.depth": 3}. `params` may
 * be NULL. */
json_t *flat_params_new(const json_t *params);
