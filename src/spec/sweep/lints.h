/* Warns of what is valid in a sweep or a queue, but seldom meant. */
#pragma once

#include "spec/spec.h"

/* For a spec that is otherwise settled. */
void lints_warn(struct spec *spec);
