/* The keys that map resource names to amounts: `resources.limits`, `quota` and `default_limits`.
 * Each field is a struct strlist of NAME=QUANTITY. */
#pragma once

#include "spec/value_type.h"

extern const struct value_type type_limits;
extern const struct value_type type_quota;
extern const struct value_type type_default_limits;
