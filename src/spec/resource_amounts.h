/* Maps from a resource's name to an amount. Each field is a struct strlist of NAME=QUANTITY. */
#pragma once

#include "spec/value_type.h"

extern const struct form form_limits;
extern const struct form form_quota;
extern const struct form form_default_limits;
