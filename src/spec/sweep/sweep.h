/* The rules that join a sweep's keys: its method, its size and its metric. */
#pragma once

#include "spec/spec.h"

/* Call it once the keys are read and the command is settled. It chooses a method if the file has
 * none and adds warnings. ERR_INVALID if the keys do not go together. */
MUST_CHECK int sweep_settle(struct spec *spec, struct error *err);
