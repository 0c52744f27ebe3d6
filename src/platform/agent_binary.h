/* The agent's executable, which is embedded in this one. */
#pragma once

#include "base/error.h"
#include "wire/codec.h"

struct bytes image_bytes(void);

/* Gives a descriptor for a copy in memory, which can be run where no folder allows that. */
MUST_CHECK int image_open(int *out, struct error *err);
