/* The keys that take effect only when a run is created. */
#pragma once

#include "spec/spec.h"

/* Adds a warning to `to` for each such key that an update would change. */
void immutable_keys_warn(const struct spec *from, struct spec *to);
