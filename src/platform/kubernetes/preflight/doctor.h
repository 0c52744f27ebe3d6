/* The checks of `drover doctor` for a cluster. */
#pragma once

#include "spec/spec.h"

/* Stops at a problem that would only make the later checks fail too. */
void kubernetes_doctor(const struct spec *spec, json_t *checks);
