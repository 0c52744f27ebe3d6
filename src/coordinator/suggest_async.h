/* Works out a sweep's next parameters in a thread, so that fitting a model never holds up the loop.
 */
#pragma once

#include "coordinator/state.h"

/* It starts only once a slot is free, so the choice has every result that it could have. */
void suggest_async_if_wanted(struct coordinator *coordinator, int64_t now_ms);
