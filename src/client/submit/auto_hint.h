/* Whether a plan should suggest `early_terminate: auto`. */
#pragma once

#include "client/submit/run_request.h"

/* Returns a new sentence that suggests it, or NULL. An earlier run of the file decides, if one has
 * been replayed. Otherwise the file must show many trials that each train for long. `tasks` is how
 * many the sweep will have at most. It starts no coordinator, and ignores every failure. */
char *auto_hint_make(const struct run_request *run_request, const char *title, int64_t tasks);
