/* Quantities, as the API spells them. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

/* The quantity that starts `text`, in cores, bytes or pieces. NaN if there is none. */
double amount_read(const char *text);

/* Each is exact, such as 1536Mi or 500m, and for the caller to free. */
NEVER_NULL char *amount_of_bytes(int64_t bytes);
NEVER_NULL char *amount_of_millicpus(int64_t millicpus);
