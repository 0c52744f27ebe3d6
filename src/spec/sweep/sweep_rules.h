/* The rules that join a sweep's keys: its method, its size and its metric. */
#pragma once

#include "spec/spec.h"

/* Chooses a method if the file has none, and adds warnings. Call it after command_resolve(). Fails
 * with ERR_INVALID if the keys conflict. */
MUST_CHECK int sweep_rules_resolve(struct spec *spec, struct error *err);
