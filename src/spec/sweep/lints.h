/* Warns of what is valid in a sweep or a queue, but seldom meant. */
#pragma once

#include "spec/spec.h"

/* Adds to the spec's warnings. Call it after all other checks. */
void lints_warn(struct spec *spec);
