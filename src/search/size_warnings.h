/* Warns of a search that has no end, or that is longer than its space is large. */
#pragma once

#include "spec/spec.h"

/* Adds to the spec's warnings. */
void size_warnings_warn(struct spec *spec);
