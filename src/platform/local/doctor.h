/* The checks of `drover doctor` for this machine. */
#pragma once

#include "spec/spec.h"

void local_doctor(const struct spec *spec, json_t *checks);
