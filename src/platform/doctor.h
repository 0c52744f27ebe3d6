/* The checks of `drover doctor`, for a profile's spec. They append to a checklist, and change
 * nothing. */
#pragma once

#include "spec/spec.h"

void doctor_machine(const struct spec *spec, json_t *checks);

/* It stops at a problem that would only fail the later checks too. */
void doctor_cluster(const struct spec *spec, json_t *checks);
