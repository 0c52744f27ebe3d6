/* The checks of `drover doctor`, for a profile's spec. They append to a checklist, and change
 * nothing. */
#pragma once

#include "spec/spec.h"

void examine_machine(const struct spec *spec, json_t *checks);

/* It stops at a problem that would only fail the later checks too. */
void examine_cluster(const struct spec *spec, json_t *checks);
