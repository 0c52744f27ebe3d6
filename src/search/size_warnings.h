/* Warns of a search that never ends, or that has more trials than its space has configurations. */
#pragma once

#include "spec/spec.h"

/* Adds to the spec's warnings. */
void size_warnings_add(struct spec *spec);
