/* The keys that count only when a run on a cluster is made. */
#pragma once

#include "spec/spec.h"

/* Adds to the warnings of `to` for each that an update would change. */
void immutable_keys_warn(const struct spec *from, struct spec *to);
