/* The key `preload`. */
#pragma once

#include "spec/value_type.h"

/* struct strlist: the word "auto" alone, or the names of modules. `false` leaves it empty. */
extern const struct value_type type_preload;
